/* What a stream holds, kept so that questions can be asked of it. A store points into the stream's
 * definitions, as its profile does. */
#pragma once

#include "proto/query/selection.h"

struct timed_sample {
    const struct bucket *bucket;
    uint64_t time;
    uint64_t weight;
    uint32_t cpu;
};

/* What a view needs beside the profile. */
struct store_wants {
    bool timeline;
    bool events;
    bool stalls;
    bool no_samples; /* it needs not even the profile */
};

/* It starts zeroed, but for its first member and its profile's allowance. */
struct store {
    struct store_wants wants;
    struct profile profile;
    struct timed_sample *timeline; /* in order */
    size_t n_timed, timeline_capacity;
    struct event_log events;
    struct stall *stalls;
    size_t n_stalls, stalls_capacity;
    struct table stall_names; /* for stall_read() */
    uint64_t stall_threshold; /* the session's, or 0 */
    bool has_times;           /* of samples and stalls; an interval counts from its start */
    uint64_t first_time;
    uint64_t last_time;
};

/* RECORD is a sample. */
void store_add_sample(struct store *store, const struct stream_record *record);
void store_add_stall(struct store *store, const struct stall *stall);
/* Widens the store's range to hold the interval of LENGTH that ends at END. */
void store_cover(struct store *store, uint64_t end, uint64_t length);

/* Adds to CHOSEN what SELECTION accepts of ALL, which must outlast it. A filter that needs times
 * needs a timeline. SIEVE may be null, if the stacks have been sifted already. */
void store_select(const struct store *all, struct selection *selection, struct sieve *sieve,
                  struct store *chosen);
/* Leaves it empty, and fit for use. */
void store_done(struct store *store);
