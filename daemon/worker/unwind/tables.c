#include "daemon/worker/unwind/tables.h"

#include "proto/util/memory.h"

#include <string.h>

const struct unwind_tables *tables_of(struct module *module)
{
    if (module->tables)
        return module->tables;
    struct unwind_tables *tables = module->tables = xcalloc(1, sizeof(*tables));
    tables->elf = image_open(&module->unwind_image);
    size_t n_headers = 0;
    if (!tables->elf || elf_getphdrnum(tables->elf, &n_headers) < 0)
        return tables;

    size_t capacity = 0;
    GElf_Phdr header;
    for (int i = 0; (size_t)i < n_headers && gelf_getphdr(tables->elf, i, &header); i++) {
        if (header.p_type == PT_LOAD)
            *ARRAY_PUSH(tables->loads, tables->n_loads, capacity) = header;
        if (header.p_type == PT_GNU_EH_FRAME)
            tables->search_table = header.p_vaddr;
    }
    tables->cfi = dwarf_getcfi_elf(tables->elf);
    return tables;
}

void tables_close(struct module *module)
{
    struct unwind_tables *tables = TAKE(module->tables);
    if (!tables)
        return;
    dwarf_cfi_end(tables->cfi);
    elf_end(tables->elf);
    free(tables->loads);
    free(tables);
}

/* lld and mold let segments share a page of the file, so the offset alone can point into the
 * segment before the code. */
uint64_t tables_address_of_offset(struct module *module, uint64_t offset, uint64_t length)
{
    const struct unwind_tables *tables = tables_of(module);
    ARRAY_FOREACH (load, tables->loads, tables->n_loads)
        if ((load->p_flags & PF_X) && load->p_offset < offset + length &&
            offset < load->p_offset + load->p_filesz)
            return offset + load->p_vaddr - load->p_offset;
    return offset;
}

bool tables_read(struct module *module, uint64_t address, void *value, size_t size)
{
    const struct unwind_tables *tables = tables_of(module);
    const struct image *image = &module->unwind_image;
    ARRAY_FOREACH (load, tables->loads, tables->n_loads) {
        uint64_t offset = address - load->p_vaddr + load->p_offset;
        if (address - load->p_vaddr >= load->p_filesz || offset >= image->size ||
            size > image->size - offset)
            continue;
        memcpy(value, (const char *)image->bytes + offset, size);
        return true;
    }
    return false;
}
