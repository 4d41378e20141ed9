#include "daemon/code/elf/inflate.h"

#include "daemon/host/budget.h"
#include "proto/base/text.h"

#include <endian.h>
#include <errno.h>
#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif
/* An old-style .zdebug section starts with "ZLIB" and a big-endian size. */
#define GNU_MAGIC "ZLIB"
#define GNU_HEADER_SIZE 12
#define XZ_CHUNK (64 * KIB)
#define XZ_MEMORY_MAX (80 * MIB)

struct packed_section {
    struct bytes packed;
    bool is_compressed;
    uint32_t method;
    uint64_t size; /* once it is unpacked */
};

static struct packed_section read_header(Elf *elf, const struct section *section)
{
    struct bytes bytes = section_bytes(elf, section);
    size_t header_size = GNU_HEADER_SIZE;
    GElf_Chdr header = {0};
    if (section->header.sh_flags & SHF_COMPRESSED) {
        header_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
        gelf_getchdr(section->handle, &header);
    } else if (!text_after(section->name, ".zdebug_")) {
        return (struct packed_section){.packed = bytes, .size = bytes.size};
    } else if (bytes.size >= header_size && text_after((const char *)bytes.data, GNU_MAGIC)) {
        memcpy(&header.ch_size, bytes.data + strlen(GNU_MAGIC), sizeof(header.ch_size));
        header = (GElf_Chdr){.ch_type = ELFCOMPRESS_ZLIB, .ch_size = be64toh(header.ch_size)};
    }
    if (bytes.size < header_size)
        return (struct packed_section){.is_compressed = true};
    return (struct packed_section){
        {bytes.data + header_size, bytes.size - header_size}, true, header.ch_type, header.ch_size};
}

/* Returns whether any section is compressed, needed or not. */
static bool find_sections(Elf *elf, struct packed_section found[PART_COUNT])
{
    bool any_compressed = false;
    for (struct section section = {0}; section_next(elf, &section);) {
        any_compressed |=
            text_after(section.name, ".zdebug_") || (section.header.sh_flags & SHF_COMPRESSED);
        int part = dwarf_part_of(section.name);
        /* An object file that has its split half within it has two of some, and one in a group
         * holds a type. */
        if (part >= 0 && section.header.sh_type == SHT_PROGBITS &&
            !(section.header.sh_flags & SHF_GROUP) &&
            (!found[part].packed.data || strstr(section.name, ".dwo")))
            found[part] = read_header(elf, &section);
    }
    return any_compressed;
}

static bool unpack(const struct packed_section *section, void *out)
{
    struct bytes in = section->packed;
    if (section->method == ELFCOMPRESS_ZSTD)
        return ZSTD_decompress(out, section->size, in.data, in.size) == section->size;
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    bool done = decompressor && section->method == ELFCOMPRESS_ZLIB &&
                libdeflate_zlib_decompress(decompressor, in.data, in.size, out, section->size,
                                           NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(decompressor);
    return done;
}

/* The file's pages are not needed again soon, and would count as the worker's memory. */
static void release_pages(struct bytes bytes)
{
    uintptr_t page = page_size();
    uintptr_t start = roundup((uintptr_t)bytes.data, page);
    uintptr_t end = ((uintptr_t)bytes.data + bytes.size) / page * page;
    if (start < end)
        madvise((void *)start, end - start, MADV_DONTNEED);
}

static bool unpack_all(struct inflated *inflated, const struct packed_section sections[PART_COUNT])
{
    uint8_t *out = inflated->image.bytes;
    for (size_t i = 0; i < PART_COUNT; i++) {
        inflated->parts[i] = sections[i].packed;
        if (!sections[i].is_compressed)
            continue;
        if (!unpack(&sections[i], out))
            return false;
        release_pages(sections[i].packed);
        inflated->parts[i] = (struct bytes){out, sections[i].size};
        out += sections[i].size;
    }
    return true;
}

int inflated_load(struct inflated *inflated, Elf *elf, size_t *total)
{
    struct packed_section sections[PART_COUNT] = {0};
    inflated->was_compressed = find_sections(elf, sections);
    size_t size = 0;
    ARRAY_FOREACH (section, sections, PART_COUNT)
        size += section->is_compressed ? MIN(section->size, INFLATED_FILE_MAX) + 1 : 0;
    if (size > INFLATED_FILE_MAX || *total + size > INFLATED_TOTAL_MAX)
        return -EFBIG;
    if (size > 0 && !budget_has_room(size))
        return -ENOMEM;
    /* A mapping of its own, so that unloading really returns the memory. */
    void *room = size > 0 ? mmap(NULL, size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)
                          : NULL;
    if (room == MAP_FAILED)
        return -EFBIG;
    *total += size;
    inflated->image = (struct image){room, size};
    if (unpack_all(inflated, sections))
        return 0;
    inflated_unload(inflated, total);
    return -EINVAL;
}

void inflated_unload(struct inflated *inflated, size_t *total)
{
    *total -= inflated->image.size;
    image_unmap(&inflated->image);
    *inflated = (struct inflated){0};
}

int inflate_mini_debug_info(Elf *elf, struct buffer *contents)
{
    struct section section = section_named(elf, ".gnu_debugdata");
    if (!section.handle)
        return -ENOENT;
    struct bytes packed = section_bytes(elf, &section);
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret status = lzma_stream_decoder(&stream, XZ_MEMORY_MAX, 0);
    while (status == LZMA_OK && contents->length <= MINI_DEBUG_INFO_MAX) {
        stream.next_out = (uint8_t *)buffer_reserve(contents, XZ_CHUNK);
        stream.avail_out = XZ_CHUNK;
        status = lzma_code(&stream, LZMA_FINISH);
        contents->length += XZ_CHUNK - stream.avail_out;
    }
    lzma_end(&stream);
    if (status == LZMA_STREAM_END)
        return 0;
    buffer_done(contents);
    return status == LZMA_OK || status == LZMA_MEMLIMIT_ERROR ? -EFBIG : -EINVAL;
}
