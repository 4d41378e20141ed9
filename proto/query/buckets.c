#include "proto/query/buckets.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define SLOTS_MIN 64

static struct bucket **find_slot(const struct buckets *buckets, const struct sample_key *key)
{
    for (uint64_t at = XXH3_64bits(key, sizeof(*key));; at++) {
        struct bucket **slot = &buckets->slots[at & (buckets->n_slots - 1)];
        if (!*slot || memcmp(&(*slot)->key, key, sizeof(*key)) == 0)
            return slot;
    }
}

static void grow(struct buckets *buckets)
{
    free(buckets->slots);
    buckets->n_slots = buckets->n_slots > 0 ? 2 * buckets->n_slots : SLOTS_MIN;
    buckets->slots = xcalloc(buckets->n_slots, sizeof(struct bucket *));
    FOREACH_BUCKET (bucket, buckets)
        *find_slot(buckets, &bucket->key) = bucket;
}

struct bucket *buckets_get(struct buckets *buckets, const struct sample_key *key)
{
    if (buckets->count >= buckets->n_slots / 4 * 3)
        grow(buckets);
    struct bucket **slot = find_slot(buckets, key);
    if (!*slot) {
        *slot = XNEW(struct bucket, *key, buckets->count++);
        *(buckets->last ? &buckets->last->next : &buckets->first) = *slot;
        buckets->last = *slot;
    }
    return *slot;
}

void buckets_done(struct buckets *buckets)
{
    for (struct bucket *bucket = buckets->first, *next; bucket; bucket = next) {
        next = bucket->next;
        free(bucket);
    }
    free(buckets->slots);
    *buckets = (struct buckets){0};
}
