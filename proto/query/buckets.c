#include "proto/query/buckets.h"

#include <string.h>

struct bucket *buckets_get(struct buckets *buckets, const struct sample_key *key)
{
    struct slot_search search = slots_search(key, sizeof(*key));
    for (uint32_t index = 0; slots_next(&buckets->by_key, &search, &index);) {
        struct bucket *bucket = buckets_at(buckets, index);
        if (memcmp(&bucket->key, key, sizeof(*key)) == 0)
            return bucket;
    }
    if (buckets->count % BUCKETS_PER_BLOCK == 0)
        *ARRAY_PUSH(buckets->blocks, buckets->n_blocks, buckets->blocks_capacity) =
            xmalloc(BUCKETS_PER_BLOCK * sizeof(struct bucket));
    uint32_t index = buckets->count++;
    slots_add(&buckets->by_key, search, index);
    struct bucket *bucket = buckets_at(buckets, index);
    *bucket = (struct bucket){*key, index};
    return bucket;
}

void buckets_done(struct buckets *buckets)
{
    ARRAY_FOREACH (block, buckets->blocks, buckets->n_blocks)
        free(*block);
    free(buckets->blocks);
    slots_done(&buckets->by_key);
    *buckets = (struct buckets){0};
}
