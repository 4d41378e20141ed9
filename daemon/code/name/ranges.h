/* An index of DWARF entries by the addresses of their code. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die die;
};

struct ranges {
    struct range *items;
    size_t count;
    size_t capacity;
};

/* Goes through the ranges of one entry. Set the first two members. */
struct range_cursor {
    Dwarf_Die *die;
    uint64_t split_base; /* for an entry of a split unit, the low address of its skeleton; else 0 */
    uint64_t start;
    uint64_t end;
    Dwarf_Addr base;
    ptrdiff_t at;
};

bool range_next(struct range_cursor *cursor);
/* Whether any of the ranges that are left holds ADDRESS. */
bool range_seek(struct range_cursor *cursor, uint64_t address);

void ranges_add(struct ranges *ranges, Dwarf_Die *die, uint64_t split_base);
/* Call it after adding and before finding. */
void ranges_sort(struct ranges *ranges);
struct range *ranges_find(const struct ranges *ranges, uint64_t address);
