#include "daemon/code/name/ranges.h"

#include "proto/base/memory.h"

#include <dwarf.h>

bool range_next(struct range_cursor *cursor)
{
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    while ((cursor->at = dwarf_ranges(cursor->die, cursor->at, &cursor->base, &start, &end)) > 0) {
        /* A list that sets no base of its own counts from the skeleton's, which libdw lacks. */
        uint64_t shift =
            cursor->base == 0 && dwarf_hasattr(cursor->die, DW_AT_ranges) ? cursor->split_base : 0;
        cursor->start = start + shift;
        cursor->end = end + shift;
        /* The linker leaves the functions that it dropped at address 0. */
        if (cursor->start != 0 && cursor->start < cursor->end)
            return true;
    }
    return false;
}

bool range_seek(struct range_cursor *cursor, uint64_t address)
{
    while (range_next(cursor))
        if (cursor->start <= address && address < cursor->end)
            return true;
    return false;
}

void ranges_add(struct ranges *ranges, Dwarf_Die *die, uint64_t split_base)
{
    for (struct range_cursor cursor = {die, split_base}; range_next(&cursor);)
        *ARRAY_PUSH(ranges->items, ranges->count, ranges->capacity) =
            (struct range){cursor.start, cursor.end, *die};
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
