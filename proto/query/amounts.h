/* The weights of a call tree's nodes. */
#pragma once

#include "proto/query/calltree.h"
#include "proto/query/filter.h"

struct amount {
    uint64_t samples;
    uint64_t weight;
    uint64_t off_cpu; /* the part of the weight */
};

struct amounts {
    struct amount self;
    struct amount total;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->samples += more.samples;
    sum->weight += more.weight;
    sum->off_cpu += more.off_cpu;
}

static inline struct amount amount_of_bucket(const struct bucket *bucket)
{
    return (struct amount){bucket->samples, bucket->weight,
                           bucket->key.off_cpu ? bucket->weight : 0};
}

/* Which samples count, and for which frame. */
struct weighing {
    const struct profile *profile;
    const struct measure *measure;
    const struct filter *filter;
    bool credits_program; /* see amounts_frames_past_self() */
};

static inline bool weighing_wants(const struct weighing *weighing, const struct bucket *bucket)
{
    return bucket->key.measure == weighing->measure &&
           filter_accepts_key(weighing->filter, &bucket->key);
}

/* How many frames of a sample's path come after the one whose self it is. That is none, unless the
 * weighing credits the program: every wait ends in the scheduler, and every event in its hook, so
 * those then go to the innermost function that is the program's own. */
size_t amounts_frames_past_self(const struct weighing *weighing, const struct sample_key *key);

/* Fills TREE, and returns the amounts of its nodes for the caller to free; null if it has none. */
struct amounts *amounts_weigh_tree(const struct weighing *weighing, struct calltree *tree);
