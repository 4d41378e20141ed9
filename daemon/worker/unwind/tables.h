/* A module's program headers and unwind tables, opened on first use. */
#pragma once

#include "daemon/worker/module.h"

#include <elfutils/libdw.h>
#include <gelf.h>

struct unwind_tables {
    Elf *elf;       /* null if the module is not ELF */
    Dwarf_CFI *cfi; /* null if it has no .eh_frame */
    GElf_Phdr *loads;
    size_t n_loads;
    uint64_t search_table; /* the address of .eh_frame_hdr, or 0 */
};

const struct unwind_tables *tables_of(struct module *module);
void tables_close(struct module *module);
/* The module's address for file OFFSET, where a mapping of LENGTH bytes of code starts. */
uint64_t tables_address_of_offset(struct module *module, uint64_t offset, uint64_t length);
/* Reads the file's contents at one of the module's addresses. */
bool tables_read(struct module *module, uint64_t address, void *value, size_t size);
