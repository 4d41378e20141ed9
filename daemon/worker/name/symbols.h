/* A sorted list of named address ranges. */
#pragma once

#include <libelf.h>
#include <stdint.h>

struct symbol {
    uint64_t start;
    uint64_t end; /* equal to start if the size is unknown: then it runs to the next symbol */
    const char *name;
    int rank; /* of several names for one address, the lowest wins */
};

struct symbols {
    struct symbol *items;
    size_t count;
    size_t capacity;
};

void symbols_add(struct symbols *symbols, struct symbol symbol);
/* Adds the functions of ELF's symbol tables. Their names last as long as ELF. */
void symbols_add_elf(struct symbols *symbols, Elf *elf);
/* Call it after adding and before finding. */
void symbols_sort(struct symbols *symbols);
/* The symbol that holds ADDRESS; never merely the nearest one. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);
