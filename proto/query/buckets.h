/* A bucket for each kind of sample. There may be millions, so each takes about 100 bytes, where an
 * entry of a general table would take twice that. */
#pragma once

#include "proto/wire/record.h"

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
    struct bucket *next;
};

/* It starts zeroed. Buckets keep their address, and are listed in the order that they came. */
struct buckets {
    struct bucket *first;
    struct bucket *last;
    size_t count;
    struct bucket **slots; /* open addressing, at most three quarters full */
    size_t n_slots;
};

#define FOREACH_BUCKET(bucket, buckets) \
    for (struct bucket *bucket = (buckets)->first; bucket; bucket = bucket->next)

/* Adds an empty one if there is none. */
struct bucket *buckets_get(struct buckets *buckets, const struct sample_key *key);
void buckets_done(struct buckets *buckets);
