#include "daemon/worker/name/debug_file.h"

#include "daemon/link/channel.h"
#include "daemon/link/lookup.h"
#include "daemon/worker/publish/notes.h"
#include "proto/util/text.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#define BUILD_ID_BYTES_MAX 64

char *elf_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    if (size <= 0 || size > BUILD_ID_BYTES_MAX)
        return NULL;
    struct buffer hex = {0};
    for (ssize_t i = 0; i < size; i++)
        buffer_printf(&hex, "%02x", ((const unsigned char *)bytes)[i]);
    return buffer_string(&hex);
}

static struct image look_up(const struct module *module, enum lookup_place place, const char *name)
{
    static struct message answer;
    struct lookup_request request = {.file = module->file, .place = place};
    if (channel_send_text(HELPER_FD_FILES, MESSAGE_LOOKUP, &request, sizeof(request), name, -1) <
            0 ||
        channel_receive(HELPER_FD_FILES, &answer, true) <= 0)
        return (struct image){0};
    AUTO_CLOSE int fd = answer.fd;
    return fd >= 0 ? image_map(fd) : (struct image){0};
}

Elf *debug_file_open(const struct module *module, Elf *elf)
{
    AUTO_FREE char *build_id = elf_build_id(elf);
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
    for (int place = 0; module->file != 0 && place < LOOKUP_PLACE_COUNT; place++) {
        const char *name = place == LOOKUP_BUILD_ID ? build_id : link;
        struct image image = name ? look_up(module, place, name) : (struct image){0};
        if (!image.bytes)
            continue;
        Elf *debug = image_open(&image);
        AUTO_FREE char *debug_id = elf_build_id(debug);
        if (debug && (build_id ? text_equal(build_id, debug_id)
                               : crc32_z(0, image.bytes, image.size) == checksum))
            return debug;
        notes_add("a debug file for %s is from another build and was ignored; install the one that "
                  "matches",
                  module->path);
        elf_end(debug);
        image_unmap(&image);
    }
    return NULL;
}
