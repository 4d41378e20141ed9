#include "daemon/worker/name/inflate.h"

#include "proto/util/text.h"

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
    Elf_Data *data; /* what libdw will see */
    struct bytes packed;
    uint32_t method;
    uint64_t size;
};

static size_t total_loaded;

static bool is_needed(const char *kind)
{
    static const char *const kinds[] = {"info", "abbrev",  "line",   "line_str", "str",
                                        "addr", "aranges", "ranges", "rnglists", "str_offsets"};
    return text_find(kind, kinds, ARRAY_LENGTH(kinds)) >= 0;
}

static struct packed_section read_header(Elf *elf, const struct section *section)
{
    struct packed_section result = {.data = elf_getdata(section->handle, NULL)};
    struct bytes bytes = section_bytes(elf, section);
    size_t header_size = GNU_HEADER_SIZE;
    GElf_Chdr header = {0};
    if (section->header.sh_flags & SHF_COMPRESSED) {
        header_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
        gelf_getchdr(section->handle, &header);
    } else if (bytes.size >= header_size && text_after((const char *)bytes.data, GNU_MAGIC)) {
        memcpy(&header.ch_size, bytes.data + strlen(GNU_MAGIC), sizeof(header.ch_size));
        header = (GElf_Chdr){.ch_type = ELFCOMPRESS_ZLIB, .ch_size = be64toh(header.ch_size)};
    }
    if (bytes.size >= header_size) {
        result.packed = (struct bytes){bytes.data + header_size, bytes.size - header_size};
        result.method = header.ch_type;
        result.size = header.ch_size;
    }
    return result;
}

void inflated_init(struct inflated *inflated, Elf *elf)
{
    for (struct section section = {0}; section_next(elf, &section);) {
        const char *kind = text_after(section.name, ".zdebug_");
        if (!kind && (section.header.sh_flags & SHF_COMPRESSED))
            kind = text_after(section.name, ".debug_") ?: "";
        if (!kind || section.header.sh_type != SHT_PROGBITS)
            continue;
        struct packed_section packed = read_header(elf, &section);
        if (packed.data && is_needed(kind)) {
            *packed.data = (Elf_Data){.d_type = ELF_T_BYTE, .d_version = EV_CURRENT, .d_align = 1};
            *ARRAY_PUSH(inflated->sections, inflated->count, inflated->capacity) = packed;
        } else {
            section.header.sh_type = SHT_NOBITS;
        }
        section.header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        gelf_update_shdr(section.handle, &section.header);
    }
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
    uintptr_t page = sysconf(_SC_PAGESIZE);
    uintptr_t start = roundup((uintptr_t)bytes.data, page);
    uintptr_t end = ((uintptr_t)bytes.data + bytes.size) / page * page;
    if (start < end)
        madvise((void *)start, end - start, MADV_DONTNEED);
}

/* Each is a mapping of its own, so that unloading really returns the memory. */
static int load_section(struct packed_section *section)
{
    if (section->size == 0)
        return section->method != 0 ? 0 : -EINVAL;
    void *out = mmap(NULL, section->size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (out == MAP_FAILED)
        return -EFBIG;
    section->data->d_buf = out;
    section->data->d_size = section->size;
    total_loaded += section->size;
    bool done = unpack(section, out);
    release_pages(section->packed);
    return done ? 0 : -EINVAL;
}

int inflated_load(struct inflated *inflated)
{
    size_t size = 0;
    ARRAY_FOREACH (section, inflated->sections, inflated->count)
        size += MIN(section->size, INFLATED_FILE_MAX + 1);
    if (size > INFLATED_FILE_MAX || total_loaded + size > INFLATED_TOTAL_MAX)
        return -EFBIG;
    int result = 0;
    ARRAY_FOREACH (section, inflated->sections, inflated->count)
        result = result ?: load_section(section);
    if (result < 0)
        inflated_unload(inflated);
    return result;
}

void inflated_unload(struct inflated *inflated)
{
    ARRAY_FOREACH (section, inflated->sections, inflated->count) {
        if (section->data->d_buf)
            munmap(TAKE(section->data->d_buf), section->size);
        total_loaded -= section->data->d_size;
        section->data->d_size = 0;
    }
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
