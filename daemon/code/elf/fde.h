/* An index of a file's frame description entries. Each covers one function, so the index finds
 * functions in a stripped file. It keeps no pointer into the file, and either thread may build one
 * from its own Elf handle. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct fde {
    uint64_t start; /* of the function, as one of the module's addresses */
    uint64_t end;
    uint64_t entry;  /* the address of the entry in .eh_frame; 0 if it is in .debug_frame */
    bool is_damaged; /* it must not be given to libdw */
};

struct fde_index {
    struct fde *items;
    size_t count;
    size_t capacity;
    bool has_damage;
};

/* ELF may be null. What is corrupt in it is left out. */
void fde_index_init(struct fde_index *index, Elf *elf);
void fde_index_done(struct fde_index *index);
/* The function that holds ADDRESS, or null. */
const struct fde *fde_index_find(const struct fde_index *index, uint64_t address);
