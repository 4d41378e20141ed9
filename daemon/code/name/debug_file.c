#include "daemon/code/name/debug_file.h"

#include "daemon/code/elf/sections.h"
#include "daemon/code/name/fetch.h"
#include "daemon/code/name/source.h"
#include "daemon/code/notes.h"
#include "proto/base/text.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <sys/param.h>

/* Without a build id, the whole file must be read to check it. */
#define CHECKSUMMED_FILE_MAX (1024 * MIB)

struct wanted {
    struct naming *naming;
    const struct module *module;
    const char *build_id;
    const char *link; /* a name or a path */
    bool has_checksum;
    GElf_Word checksum;
};

static void debug_file_done(struct debug_file *file)
{
    elf_end(file->elf);
    image_unmap(&file->image);
    free(file->path);
    *file = (struct debug_file){0};
}

struct link {
    const char *name; /* null if there is none */
    char *id;
};

/* A link to what dwz moved out holds a path and then a build id. The standard's form has a header
 * of three bytes and the id's length too, and the file that it leads to has one with no path. */
static struct link read_link(Elf *elf)
{
    struct section section = section_named(elf, ".gnu_debugaltlink");
    size_t is_standard = !section.handle;
    if (is_standard)
        section = section_named(elf, ".debug_sup");
    struct bytes link = section_bytes(elf, &section);
    const uint8_t *name = link.size > 3 ? link.data + 3 * is_standard : NULL;
    const uint8_t *end = name ? memchr(name, '\0', link.data + link.size - name) : NULL;
    if (!end)
        return (struct link){0};
    ssize_t size = link.data + link.size - end - 1 - (ssize_t)is_standard;
    return (struct link){(const char *)name,
                         size > 0 ? build_id_format(end + 1 + is_standard, size) : NULL};
}

static const char *find_fault(const struct debug_file *file, const struct wanted *wanted)
{
    if (!sections_are_whole(file->elf))
        return "is damaged";
    AUTO_FREE char *build_id =
        build_id_of(file->elf) ?: (wanted->has_checksum ? NULL : read_link(file->elf).id);
    bool matches = text_equal(build_id, wanted->build_id);
    if ((!build_id || !wanted->build_id) && wanted->has_checksum) {
        if (file->image.size > CHECKSUMMED_FILE_MAX)
            return "is too large to check without a build id";
        matches = libdeflate_crc32(0, file->image.bytes, file->image.size) == wanted->checksum;
    }
    return matches ? NULL : "does not match, being from another build,";
}

static void report(const struct wanted *wanted, const char *path, const char *fault)
{
    notes_add(&wanted->naming->notes, "the debug file %s of %s %s and was ignored", path,
              wanted->module->path, fault);
}

static struct debug_file check(int fd, const char *path, const struct wanted *wanted)
{
    struct debug_file file = {.image = image_map(fd), .path = xstrdup(path)};
    file.elf = image_open(&file.image);
    const char *fault = find_fault(&file, wanted);
    if (fault) {
        report(wanted, path, fault);
        debug_file_done(&file);
    }
    return file;
}

static struct debug_file look_up(const struct wanted *wanted, enum lookup_place place, bool in_host)
{
    const char *name = place == LOOKUP_BUILD_ID ? wanted->build_id : wanted->link;
    if (!name)
        return (struct debug_file){0};
    AUTO_CLOSE int fd = -1;
    const struct lookup_result *result =
        naming_ask(wanted->naming, place, wanted->module->file, name, in_host, &fd);
    if (result->status == LOOKUP_FORBIDDEN)
        report(wanted, result->text, "may not be read by this user");
    if (result->status == LOOKUP_WRONG_KIND)
        report(wanted, result->text, "is damaged");
    if (result->status == LOOKUP_UNKNOWN)
        notes_add(&wanted->naming->notes,
                  "no debug file could be sought for %s, because the capturer had gone",
                  wanted->module->path);
    return fd >= 0 ? check(fd, result->text, wanted) : (struct debug_file){0};
}

/* Returns false if the file may yet come. */
static bool fetch(const struct wanted *wanted, struct debug_file *file, enum debug_stage *stage)
{
    *stage = MAX(*stage, DEBUG_SEARCHED);
    if (*stage == DEBUG_FETCHED || !wanted->build_id || wanted->module->path[0] != '/')
        return true;
    AUTO_CLOSE int fd =
        fetch_debug_file(&wanted->naming->fetcher, wanted->build_id, wanted->module->name);
    if (fd < 0)
        return fd != -EINPROGRESS;
    *stage = DEBUG_FETCHED;
    *file = check(fd, "from debuginfod", wanted);
    return true;
}

/* A link may also lead to the stripped module itself, which has neither kind of information. */
static void keep(struct debug_files *files, struct debug_file file)
{
    if (source_is_in(file.elf))
        files->dwarf = file;
    else if (!files->symbols.elf && section_named(file.elf, ".symtab").handle)
        files->symbols = file;
    else
        debug_file_done(&file);
}

static bool seek_dwarf(struct naming *naming, struct debug_files *files,
                       const struct module *module, Elf *elf)
{
    AUTO_FREE char *build_id = build_id_of(elf);
    struct wanted wanted = {naming, module, .build_id = build_id};
    wanted.link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
    wanted.has_checksum = wanted.link != NULL;
    for (int in_host = 0; in_host <= 1 && files->dwarf_stage == DEBUG_UNSOUGHT; in_host++)
        for (int place = LOOKUP_BUILD_ID; place <= LOOKUP_GLOBAL_DEBUG && !files->dwarf.elf;
             place++)
            keep(files, look_up(&wanted, place, in_host));
    struct debug_file fetched = {0};
    bool is_settled = files->dwarf.elf || fetch(&wanted, &fetched, &files->dwarf_stage);
    keep(files, fetched);
    return is_settled;
}

/* The path may be relative to the file that has the link. */
static bool seek_alternate(struct naming *naming, struct debug_files *files,
                           const struct module *module, Elf *holder, const char *holder_path)
{
    struct link link = read_link(holder);
    AUTO_FREE char *build_id = link.id;
    const char *name = link.name;
    if (!name || files->alternate.elf)
        return true;
    int folder_length = name[0] == '/' ? 0 : (int)(basename(holder_path) - holder_path);
    AUTO_FREE char *path = xasprintf("%.*s%.4096s", folder_length, holder_path, name);

    struct wanted wanted = {naming, module, .build_id = build_id, .link = path};

    struct debug_file *file = &files->alternate;
    for (int attempt = 0; attempt < 4 && files->alternate_stage == DEBUG_UNSOUGHT && !file->elf;
         attempt++)
        *file = look_up(&wanted, attempt % 2 ? LOOKUP_ALTERNATE : LOOKUP_BUILD_ID, attempt >= 2);
    if (!file->elf && !fetch(&wanted, file, &files->alternate_stage))
        return false;
    if (!file->elf)
        notes_add(&naming->notes,
                  "part of the debug information of %s is in %s, which was not found, so inlined "
                  "calls are missing",
                  module->path, path);
    return true;
}

bool debug_files_seek(struct naming *naming, struct debug_files *files, const struct module *module,
                      Elf *elf)
{
    if (source_is_in(elf))
        return seek_alternate(naming, files, module, elf, module->path);
    return seek_dwarf(naming, files, module, elf) &&
           seek_alternate(naming, files, module, files->dwarf.elf, files->dwarf.path);
}

void debug_files_done(struct debug_files *files)
{
    debug_file_done(&files->symbols);
    debug_file_done(&files->dwarf);
    debug_file_done(&files->alternate);
}
