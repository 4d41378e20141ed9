/* A file's program headers and unwind tables. Each table is opened on first use. Addresses are the
 * file's own. */
#pragma once

#include "daemon/code/elf/fde.h"
#include "daemon/code/elf/image.h"

#include <elfutils/libdw.h>
#include <gelf.h>

/* Zeroed, it is that of no file. */
struct unwind_tables {
    struct image image;
    Elf *elf;       /* null if the file is not ELF */
    Dwarf_CFI *cfi; /* null if it has no .eh_frame */
    Dwarf *debug;   /* for .debug_frame */
    struct fde_index functions;
    GElf_Phdr *loads;
    size_t n_loads;
    uint64_t entry;
    bool is_32bit;
    bool tried_debug;
    bool tried_functions;
};

/* Reads the headers of the image, which TABLES owns. */
void tables_open(struct unwind_tables *tables);
void tables_done(struct unwind_tables *tables);
/* The address for OFFSET, where a mapping of LENGTH bytes of code starts. */
uint64_t tables_address_of_offset(struct unwind_tables *tables, uint64_t offset, uint64_t length);

/* The first segment, of code or not, that has the page at OFFSET; or null. */
const GElf_Phdr *tables_find_segment(const struct unwind_tables *tables, uint64_t offset,
                                     bool is_code);

/* The file's contents from ADDRESS on, and how much there is; or null. */
const uint8_t *tables_bytes(struct unwind_tables *tables, uint64_t address, size_t *size);
bool tables_read(struct unwind_tables *tables, uint64_t address, void *value, size_t size);

/* The row for ADDRESS in .eh_frame or .debug_frame, for the caller to free; or null. */
Dwarf_Frame *tables_find_row(struct unwind_tables *tables, uint64_t address);
const struct fde *tables_find_function(struct unwind_tables *tables, uint64_t address);
