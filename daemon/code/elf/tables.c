#include "daemon/code/elf/tables.h"

#include "arch_machine.h"
#include "daemon/code/elf/sections.h"
#include "proto/base/memory.h"

#include <string.h>
#include <sys/param.h>

void tables_open(struct unwind_tables *tables)
{
    tables->elf = image_open(&tables->image);
    GElf_Ehdr file;
    if (!tables->elf || !gelf_getehdr(tables->elf, &file))
        return;

    size_t capacity = 0;
    GElf_Phdr header;
    for (int i = 0; i < file.e_phnum && gelf_getphdr(tables->elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            *ARRAY_PUSH(tables->loads, tables->n_loads, capacity) = header;
    tables->entry = file.e_entry;
    tables->is_32bit = file.e_machine == ARCH_ELF_MACHINE_32;
    if (tables->is_32bit || file.e_machine == ARCH_ELF_MACHINE)
        tables->cfi = dwarf_getcfi_elf(tables->elf);
}

void tables_done(struct unwind_tables *tables)
{
    fde_index_done(&tables->functions);
    dwarf_end(tables->debug);
    dwarf_cfi_end(tables->cfi);
    elf_end(tables->elf);
    free(tables->loads);
    image_unmap(&tables->image);
    *tables = (struct unwind_tables){0};
}

/* lld and mold let segments share a page of the file, so the offset alone can point into the
 * segment before the code. */
uint64_t tables_address_of_offset(struct unwind_tables *tables, uint64_t offset, uint64_t length)
{
    ARRAY_FOREACH (load, tables->loads, tables->n_loads)
        if ((load->p_flags & PF_X) && load->p_offset < offset + length &&
            offset < load->p_offset + load->p_filesz)
            return offset + load->p_vaddr - load->p_offset;
    return offset;
}

const GElf_Phdr *tables_find_segment(const struct unwind_tables *tables, uint64_t offset,
                                     bool is_code)
{
    ARRAY_FOREACH (load, tables->loads, tables->n_loads)
        if (((load->p_flags & PF_X) != 0) == is_code && load->p_offset < offset + page_size() &&
            offset < load->p_offset + load->p_filesz)
            return load;
    return NULL;
}

const uint8_t *tables_bytes(struct unwind_tables *tables, uint64_t address, size_t *size)
{
    const struct image *image = &tables->image;
    ARRAY_FOREACH (load, tables->loads, tables->n_loads) {
        uint64_t into = address - load->p_vaddr;
        uint64_t offset = into + load->p_offset;
        if (into >= load->p_filesz || offset >= image->size)
            continue;
        *size = MIN(load->p_filesz - into, image->size - offset);
        return (const uint8_t *)image->bytes + offset;
    }
    return NULL;
}

bool tables_read(struct unwind_tables *tables, uint64_t address, void *value, size_t size)
{
    size_t available = 0;
    const uint8_t *bytes = tables_bytes(tables, address, &available);
    if (!bytes)
        return false;
    /* A pattern is read whole, and may reach past the end of a segment. */
    memset(value, 0, size);
    memcpy(value, bytes, MIN(size, available));
    return true;
}

/* libdw would unpack all of the debug information, without a limit. The index has unpacked
 * .debug_frame if there was room, so what is still packed is hidden, in this thread's copy. */
static Dwarf *open_debug_frame(Elf *elf)
{
    if (!section_named(elf, ".debug_frame").handle)
        return NULL;
    for (struct section section = {0}; section_next(elf, &section);) {
        if (!(section.header.sh_flags & SHF_COMPRESSED) && !strstr(section.name, ".zdebug"))
            continue;
        section.header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section.handle, &section.header);
    }
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

Dwarf_Frame *tables_find_row(struct unwind_tables *tables, uint64_t address)
{
    const struct fde *function = tables_find_function(tables, address);
    if (!function || function->is_damaged)
        return NULL;
    Dwarf_Frame *row = NULL;
    if (tables->cfi && dwarf_cfi_addrframe(tables->cfi, address, &row) == 0)
        return row;
    tables->functions.has_damage |= tables->cfi && function->entry != 0;
    if (!tables->tried_debug)
        tables->debug = open_debug_frame(tables->elf);
    tables->tried_debug = true;
    Dwarf_CFI *cfi = tables->debug ? dwarf_getcfi(tables->debug) : NULL;
    return cfi && dwarf_cfi_addrframe(cfi, address, &row) == 0 ? row : NULL;
}

const struct fde *tables_find_function(struct unwind_tables *tables, uint64_t address)
{
    if (!tables->tried_functions)
        fde_index_init(&tables->functions, tables->elf);
    tables->tried_functions = true;
    return fde_index_find(&tables->functions, address);
}
