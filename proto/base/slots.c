#include "proto/base/slots.h"

#include "proto/base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CAPACITY_MIN 64

struct slot_search slots_search(const void *key, size_t size)
{
    uint32_t hash = (uint32_t)XXH3_64bits(key, size);
    return (struct slot_search){hash, hash};
}

static void place(struct slots *slots, struct slot slot)
{
    size_t mask = slots->capacity - 1;
    size_t position = slot.hash & mask;
    while (slots->items[position].item != 0)
        position = (position + 1) & mask;
    slots->items[position] = slot;
}

static void grow(struct slots *slots)
{
    struct slots old = *slots;
    slots->capacity = old.capacity > 0 ? 2 * old.capacity : CAPACITY_MIN;
    slots->items = xcalloc(slots->capacity, sizeof(*slots->items));
    ARRAY_FOREACH (slot, old.items, old.capacity)
        if (slot->item != 0)
            place(slots, *slot);
    free(old.items);
}

void slots_add(struct slots *slots, struct slot_search search, uint32_t item)
{
    if (slots->count >= slots->capacity / 4 * 3)
        grow(slots);
    place(slots, (struct slot){search.hash, item + 1});
    slots->count++;
}

void slots_done(struct slots *slots)
{
    free(slots->items);
    *slots = (struct slots){0};
}
