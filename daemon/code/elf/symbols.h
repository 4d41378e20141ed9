/* A sorted list of named address ranges. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Functions that are kept for one module, and entries that are read from one table. */
#define SYMBOLS_MAX 1000000
#define SYMBOL_ENTRIES_MAX (8 * SYMBOLS_MAX)

struct symbol {
    uint64_t start;
    uint64_t end;
    const char *name;
    int32_t file_distance; /* see symbol_file() */
    bool is_local;
    bool is_weak;
    bool is_indirect : 1; /* an IFUNC: its code picks the function that runs */
    bool is_untyped : 1;  /* it may be data */
    bool is_sizeless;     /* END is only a bound: sorting lowers it to the next symbol */
};

struct symbols {
    struct symbol *items;
    size_t count;
    size_t capacity;
    struct symbol *aliases; /* the names that sorting passed over, by start */
    size_t n_aliases;
    size_t aliases_capacity;
};

/* The name of the source file that a local symbol is from, or null. */
static inline const char *symbol_file(const struct symbol *symbol)
{
    return symbol->file_distance != 0 ? symbol->name + symbol->file_distance : NULL;
}

void symbols_add(struct symbols *symbols, struct symbol symbol);
/* Adds the functions of ELF's symbol tables, whose names last as long as ELF. Returns -EFBIG at a
 * limit, -ENOMEM at the budget, or -EINVAL if a table is damaged; what could be read is added all
 * the same. */
int symbols_add_elf(struct symbols *symbols, Elf *elf);
/* Call it after adding and before finding. */
void symbols_sort(struct symbols *symbols);
/* The symbol that holds ADDRESS; never merely the nearest one. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);
/* The other names for the start of SYMBOL, and how many. Some may repeat. */
const struct symbol *symbols_aliases(const struct symbols *symbols, const struct symbol *symbol,
                                     size_t *count);
void symbols_done(struct symbols *symbols);
