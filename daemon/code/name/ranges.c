#include "daemon/code/name/ranges.h"

#include "proto/base/memory.h"

void ranges_add(struct ranges *ranges, Dwarf_Die *die)
{
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    /* The linker leaves the functions that it dropped at address 0. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start != 0 && start < end)
            *ARRAY_PUSH(ranges->items, ranges->count, ranges->capacity) =
                (struct range){start, end, *die};
}

static int compare_starts(const void *left, const void *right)
{
    uint64_t left_start = ((const struct range *)left)->start;
    uint64_t right_start = ((const struct range *)right)->start;
    return compare_numbers(left_start, right_start);
}

void ranges_sort(struct ranges *ranges)
{
    if (ranges->count > 0)
        qsort(ranges->items, ranges->count, sizeof(struct range), compare_starts);
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct range *range = item;
    return address < range->start ? -1 : address >= range->end;
}

struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
    if (ranges->count == 0)
        return NULL;
    return bsearch(&address, ranges->items, ranges->count, sizeof(struct range), compare_address);
}
