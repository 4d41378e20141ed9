/* A module's program headers and unwind tables. Each is opened on first use. */
#pragma once

#include "daemon/code/elf/fde.h"
#include "daemon/code/module/module.h"

#include <elfutils/libdw.h>
#include <gelf.h>

struct unwind_tables {
    Elf *elf;       /* null if the module is not ELF */
    Dwarf_CFI *cfi; /* null if it has no .eh_frame */
    Dwarf *debug;   /* for .debug_frame */
    struct go_table *go;
    struct fde_index functions;
    GElf_Phdr *loads;
    size_t n_loads;
    uint64_t entry;
    bool is_32bit;
    bool tried_debug;
    bool tried_go;
    bool tried_functions;
};

struct unwind_tables *tables_of(struct module *module);
void tables_close(struct module *module);
/* The module's address for file OFFSET, where a mapping of LENGTH bytes of code starts. */
uint64_t tables_address_of_offset(struct module *module, uint64_t offset, uint64_t length);

/* The file's contents from one of the module's addresses on, and how much there is; or null. */
const uint8_t *tables_bytes(struct module *module, uint64_t address, size_t *size);
bool tables_read(struct module *module, uint64_t address, void *value, size_t size);

/* The row for ADDRESS in .eh_frame or .debug_frame, for the caller to free; or null. */
Dwarf_Frame *tables_find_row(struct module *module, uint64_t address);
const struct fde *tables_find_function(struct module *module, uint64_t address);
