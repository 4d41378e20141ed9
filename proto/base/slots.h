/* A hash index of items that their owner keeps, numbers and compares. It takes 11 to 21 bytes for
 * each, where an entry of a table takes a hundred. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct slots {
    struct slot {
        uint32_t hash;
        uint32_t item; /* one more than its number; 0 if the slot is free */
    } * items;         /* open addressing, at most three quarters full */
    size_t count, capacity;
};

struct slot_search {
    uint32_t hash;
    uint32_t position;
};

struct slot_search slots_search(const void *key, size_t size);

/* The same for two numbers, without a call. A product's high bits depend on all of its factor's. */
static inline struct slot_search slots_search_pair(uint64_t one, uint64_t other)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    uint32_t hash = (one * golden + other) * golden >> 32;
    return (struct slot_search){hash, hash};
}

/* Gives the next item that may have the key, or returns false. */
static inline bool slots_next(const struct slots *slots, struct slot_search *search, uint32_t *item)
{
    while (slots->count > 0) {
        const struct slot *slot = &slots->items[search->position++ & (slots->capacity - 1)];
        if (slot->item == 0)
            break;
        *item = slot->item - 1;
        if (slot->hash == search->hash)
            return true;
    }
    return false;
}

/* ITEM has the key that SEARCH did not find. */
void slots_add(struct slots *slots, struct slot_search search, uint32_t item);
void slots_done(struct slots *slots);
