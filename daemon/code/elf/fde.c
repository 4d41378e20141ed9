#include "daemon/code/elf/fde.h"

#include "daemon/code/elf/cfi_check.h"
#include "daemon/code/elf/sections.h"
#include "daemon/host/budget.h"
#include "proto/base/memory.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <string.h>
#include <sys/param.h>

#define ENCODING_FORMAT 0x0f
#define ENCODING_SIZE 0x07
#define ENCODING_BASE 0x70

/* libdw splits a table into entries, and leaves their encoded addresses to its caller. */
struct frame_table {
    Elf_Data *data;
    const unsigned char *ident;
    uint64_t address; /* 0 for .debug_frame, which is not loaded */
};

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
};

static size_t size_of(const struct frame_table *table, uint8_t encoding)
{
    if ((encoding & ENCODING_SIZE) != DW_EH_PE_absptr)
        return (size_t)1 << ((encoding & ENCODING_SIZE) - 1);
    return table->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

static bool read_number(const struct frame_table *table, struct cursor *bytes, uint8_t encoding,
                        uint64_t *value)
{
    size_t size = size_of(table, encoding);
    if (size < 2 || size > sizeof(*value) || bytes->end - bytes->at < (ptrdiff_t)size)
        return false;
    *value = 0;
    memcpy(value, bytes->at, size);
    bytes->at += size;
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    if (encoding & DW_EH_PE_signed)
        *value = (*value ^ sign) - sign;
    return true;
}

/* What the entries that share a CIE need from it. */
struct common {
    Dwarf_Off offset;
    uint8_t encoding;
    bool augmented;
    bool is_sound;
};

static uint8_t address_encoding(const struct frame_table *table, const Dwarf_CIE *cie)
{
    if (cie->augmentation[0] != 'z')
        return DW_EH_PE_absptr;

    struct cursor bytes = {cie->augmentation_data,
                           cie->augmentation_data + cie->augmentation_data_size};
    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        if (!strchr("RLP", *letter))
            continue;
        if (bytes.at >= bytes.end)
            return DW_EH_PE_omit;
        uint8_t encoding = *bytes.at++;
        uint64_t personality = 0;
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P' && !read_number(table, &bytes, encoding, &personality))
            return DW_EH_PE_omit;
    }
    return DW_EH_PE_absptr;
}

static struct common read_common(const struct frame_table *table, Dwarf_Off offset)
{
    Dwarf_CFI_Entry entry;
    Dwarf_Off next = 0;
    if (dwarf_next_cfi(table->ident, table->data, table->address != 0, offset, &next, &entry) ||
        !dwarf_cfi_cie_p(&entry))
        return (struct common){offset, DW_EH_PE_omit};
    const Dwarf_CIE *cie = &entry.cie;
    uint8_t encoding = address_encoding(table, cie);
    return (struct common){offset, encoding, cie->augmentation[0] == 'z',
                           cfi_check_instructions(cie->initial_instructions,
                                                  cie->initial_instructions_end, false,
                                                  size_of(table, encoding))};
}

static void add_entry(struct fde_index *index, const struct frame_table *table,
                      const Dwarf_FDE *entry, Dwarf_Off offset, const struct common *common)
{
    uint8_t encoding = common->encoding;
    struct cursor bytes = {entry->start, entry->end};
    uint64_t start = 0;
    uint64_t length = 0;
    if (!read_number(table, &bytes, encoding, &start) ||
        !read_number(table, &bytes, encoding & ENCODING_FORMAT, &length) ||
        (encoding & ENCODING_BASE) > DW_EH_PE_pcrel) {
        index->has_damage = true;
        return;
    }
    bool is_damaged =
        !common->is_sound ||
        !cfi_check_instructions(bytes.at, bytes.end, common->augmented, size_of(table, encoding));
    index->has_damage |= is_damaged;
    if (encoding & ENCODING_BASE)
        start += table->address + (entry->start - (const uint8_t *)table->data->d_buf);
    /* A linker leaves the entries of discarded functions at address 0. */
    if ((start != 0 || is_damaged) && start + length > start)
        *ARRAY_PUSH(index->items, index->count, index->capacity) = (struct fde){
            start, start + length, table->address ? table->address + offset : 0, is_damaged};
}

/* Returns the offset of the next entry, or 0 if there is none. */
static Dwarf_Off add_at(struct fde_index *index, const struct frame_table *table, Dwarf_Off offset,
                        struct common *common)
{
    Dwarf_CFI_Entry entry;
    Dwarf_Off next = 0;
    int result =
        dwarf_next_cfi(table->ident, table->data, table->address != 0, offset, &next, &entry);
    index->has_damage |= result < 0;
    if (result == 0 && !dwarf_cfi_cie_p(&entry)) {
        if (entry.fde.CIE_pointer != common->offset)
            *common = read_common(table, entry.fde.CIE_pointer);
        add_entry(index, table, &entry.fde, offset, common);
    }
    return result <= 0 && next > offset && next < table->data->d_size ? next : 0;
}

static void add_table(struct fde_index *index, const struct frame_table *table)
{
    struct common common = {.offset = (Dwarf_Off)-1};
    Dwarf_Off offset = 0;
    while (table->data && table->data->d_buf && (offset = add_at(index, table, offset, &common)))
        continue;
}

static bool find_segment(Elf *elf, uint32_t type, uint64_t address, GElf_Phdr *header)
{
    for (int i = 0; gelf_getphdr(elf, i, header); i++)
        if (header->p_type == type &&
            (type != PT_LOAD || address - header->p_vaddr < header->p_filesz))
            return true;
    return false;
}

/* .eh_frame_hdr, as every linker writes it. */
struct directory {
    uint8_t version;
    uint8_t encodings[3];
    int32_t distance; /* to the table */
    uint32_t count;
    int32_t entries[][2]; /* a function and its entry, from the start of this */
};

static const struct directory *find_directory(Elf *elf, GElf_Phdr *segment)
{
    Elf_Data *data =
        find_segment(elf, PT_GNU_EH_FRAME, 0, segment) &&
                segment->p_filesz >= sizeof(struct directory)
            ? elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_WORD)
            : NULL;
    const struct directory *directory = data ? data->d_buf : NULL;
    return directory && directory->encodings[0] == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ? directory
                                                                                      : NULL;
}

/* Without section headers, the directory still says where the table starts. */
static void find_by_segments(Elf *elf, struct frame_table *table)
{
    GElf_Phdr header;
    const struct directory *directory = find_directory(elf, &header);
    if (!directory)
        return;
    table->address = header.p_vaddr + offsetof(struct directory, distance) + directory->distance;
    if (!find_segment(elf, PT_LOAD, table->address, &header))
        return;
    uint64_t skipped = table->address - header.p_vaddr;
    table->data = elf_getdata_rawchunk(elf, (int64_t)(header.p_offset + skipped),
                                       header.p_filesz - skipped, ELF_T_BYTE);
}

/* One wrong length hides all the entries after it, but the directory still leads to each. */
static void add_hidden(struct fde_index *index, const struct frame_table *table, Elf *elf)
{
    GElf_Phdr header;
    const struct directory *directory = find_directory(elf, &header);
    if (!directory || !table->data || !table->data->d_buf || directory->count <= index->count ||
        directory->encodings[2] != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        directory->count > (header.p_filesz - sizeof(*directory)) / sizeof(directory->entries[0]))
        return;
    size_t n_found = index->count;
    struct common common = {.offset = (Dwarf_Off)-1};
    index->count = 0;
    for (size_t i = 0; i < directory->count; i++)
        add_at(index, table, header.p_vaddr + directory->entries[i][1] - table->address, &common);
    index->has_damage |= index->count > n_found;
}

/* Where entries overlap, libdw may pick either. A search here finds the last that starts in time.
 */
static void spread_damage(struct fde_index *index)
{
    uint64_t end = 0;
    ARRAY_FOREACH (entry, index->items, index->count) {
        end = entry->is_damaged ? MAX(end, entry->end) : end;
        entry->is_damaged |= entry->start < end;
    }
}

static bool unpack(Elf_Scn *section)
{
    GElf_Chdr header;
    return gelf_getchdr(section, &header) && budget_has_room(header.ch_size) &&
           elf_compress(section, 0, 0) >= 0;
}

static struct frame_table find_in_section(Elf *elf, const char *name)
{
    struct frame_table table = {.ident = (const unsigned char *)elf_getident(elf, NULL)};
    struct section section = section_named(elf, name);
    if (!section.handle || ((section.header.sh_flags & SHF_COMPRESSED) && !unpack(section.handle)))
        return table;
    table.data = elf_getdata(section.handle, NULL);
    table.address = section.header.sh_addr;
    return table;
}

static int compare_starts(const void *left_pointer, const void *right_pointer)
{
    const struct fde *left = left_pointer;
    const struct fde *right = right_pointer;
    return compare_numbers(left->start, right->start) ?: compare_numbers(left->entry, right->entry);
}

void fde_index_init(struct fde_index *index, Elf *elf)
{
    *index = (struct fde_index){0};
    if (!elf || !elf_getident(elf, NULL))
        return;
    struct frame_table loaded = find_in_section(elf, ".eh_frame");
    if (!loaded.data)
        find_by_segments(elf, &loaded);
    add_table(index, &loaded);
    add_hidden(index, &loaded, elf);
    struct frame_table debug = find_in_section(elf, ".debug_frame");
    add_table(index, &debug);
    if (index->count > 0)
        qsort(index->items, index->count, sizeof(struct fde), compare_starts);
    spread_damage(index);
}

void fde_index_done(struct fde_index *index)
{
    free(index->items);
    *index = (struct fde_index){0};
}

const struct fde *fde_index_find(const struct fde_index *index, uint64_t address)
{
    size_t low = ARRAY_COUNT_UP_TO(index->items, index->count, start, address);
    return low > 0 && address < index->items[low - 1].end ? &index->items[low - 1] : NULL;
}
