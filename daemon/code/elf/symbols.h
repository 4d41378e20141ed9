/* A sorted list of named address ranges. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

/* Functions that are kept for one module, and entries that are read from one table. */
#define SYMBOLS_MAX 1000000
#define SYMBOL_ENTRIES_MAX (8 * SYMBOLS_MAX)

struct symbol {
    uint64_t start;
    uint64_t end;
    const char *name;
    bool is_local;
    bool is_sizeless; /* END is only a bound: sorting lowers it to the next symbol */
};

struct symbols {
    struct symbol *items;
    size_t count;
    size_t capacity;
};

void symbols_add(struct symbols *symbols, struct symbol symbol);
/* Adds the functions of ELF's symbol tables, whose names last as long as ELF. Returns -EFBIG at a
 * limit, -ENOMEM at the budget, or -EINVAL if a table is damaged; what could be read is added all
 * the same. */
int symbols_add_elf(struct symbols *symbols, Elf *elf);
/* Call it after adding and before finding. */
void symbols_sort(struct symbols *symbols);
/* The symbol that holds ADDRESS; never merely the nearest one. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);
