/* An index of DWARF entries by the addresses of their code. */
#pragma once

#include <elfutils/libdw.h>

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

void ranges_add(struct ranges *ranges, Dwarf_Die *die);
/* Call it after adding and before finding. */
void ranges_sort(struct ranges *ranges);
struct range *ranges_find(const struct ranges *ranges, uint64_t address);
