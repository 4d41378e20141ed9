#include "daemon/code/elf/relocations.h"

#include <string.h>

#define RELOCATIONS_BYTES_MAX (128 * MIB)

static Elf_Data *relocations_of(const struct section *section)
{
    const GElf_Shdr *header = &section->header;
    bool is_usable = (header->sh_type == SHT_RELA || header->sh_type == SHT_REL) &&
                     (header->sh_flags & SHF_ALLOC) && header->sh_size <= RELOCATIONS_BYTES_MAX;
    return is_usable ? elf_getdata(section->handle, NULL) : NULL;
}

static bool read_entry(Elf_Data *data, size_t index, GElf_Rela *entry)
{
    GElf_Rel plain;
    if (!data || index > INT32_MAX)
        return false;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, (int)index, entry) != NULL;
    if (!gelf_getrel(data, (int)index, &plain))
        return false;
    *entry = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

static const char *symbol_name(Elf *elf, size_t table_index, size_t index)
{
    Elf_Scn *table = elf_getscn(elf, table_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (index == 0 || !gelf_getshdr(table, &header) || header.sh_type != SHT_DYNSYM ||
        !gelf_getsym(elf_getdata(table, NULL), (int)index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

bool relocation_at_index(Elf *elf, const struct section *section, size_t index,
                         struct relocation *relocation)
{
    GElf_Rela entry;
    if (!read_entry(relocations_of(section), index, &entry))
        return false;
    *relocation = (struct relocation){
        .addend = entry.r_addend,
        .symbol = symbol_name(elf, section->header.sh_link, GELF_R_SYM(entry.r_info)),
    };
    /* 32-bit programs keep the addend in the slot. */
    struct bytes slot = bytes_at(elf, entry.r_offset);
    if (section->header.sh_type == SHT_REL && slot.size >= sizeof(uint32_t))
        memcpy(&relocation->addend, slot.data, sizeof(uint32_t));
    return true;
}

static bool find_slot(Elf *elf, const struct section *section, uint64_t slot,
                      struct relocation *relocation)
{
    Elf_Data *data = relocations_of(section);
    GElf_Rela entry;
    for (size_t i = 0; read_entry(data, i, &entry); i++)
        if (entry.r_offset == slot)
            return relocation_at_index(elf, section, i, relocation);
    return false;
}

/* The PLT's own table comes first: it is the likelier, and the other can be many megabytes. */
bool relocation_of_slot(Elf *elf, uint64_t slot, struct relocation *relocation)
{
    for (int pass = 0; pass < 2; pass++)
        for (struct section section = {0}; section_next(elf, &section);)
            if ((strstr(section.name, "plt") != NULL) == (pass == 0) &&
                find_slot(elf, &section, slot, relocation))
                return true;
    return false;
}
