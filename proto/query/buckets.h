/* A bucket for each kind of sample. There may be millions, so each takes about 100 bytes, where an
 * entry of a general table would take twice that. */
#pragma once

#include "proto/base/slots.h"
#include "proto/wire/record.h"

#define BUCKETS_PER_BLOCK 256

struct sample_key {
    const struct stream_thread *thread; /* never null */
    const struct queue *queue;          /* this and the stacks may be */
    const struct stream_stack *ustack;
    const struct stream_stack *kstack;
    struct measure *measure;
    enum no_user no_user;
    uint32_t off_cpu;
};

static inline size_t sample_key_depth(const struct sample_key *key)
{
    return (key->ustack ? key->ustack->n_frames : 0) + (key->kstack ? key->kstack->n_frames : 0);
}

struct bucket {
    struct sample_key key;
    uint32_t index;
    uint64_t samples;
    uint64_t weight;
    uint64_t last_time;
};

/* It starts zeroed. Buckets keep their address, and are listed in the order that they came. */
struct buckets {
    size_t count;

    /* Private. */
    struct bucket **blocks;
    size_t n_blocks, blocks_capacity;
    struct slots by_key;
};

/* Null past the last. */
static inline struct bucket *buckets_at(const struct buckets *buckets, size_t index)
{
    return index < buckets->count
               ? &buckets->blocks[index / BUCKETS_PER_BLOCK][index % BUCKETS_PER_BLOCK]
               : NULL;
}

#define FOREACH_BUCKET(each, buckets)                        \
    for (struct bucket *each = buckets_at(buckets, 0); each; \
         each = buckets_at(buckets, each->index + 1))

/* Adds an empty one if there is none. */
struct bucket *buckets_get(struct buckets *buckets, const struct sample_key *key);
void buckets_done(struct buckets *buckets);
