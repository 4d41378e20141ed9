/* The labels of samples. Threads that have the same labels share one origin, which takes their
 * place in a sample's key. There is no label for a pid or a thread, since a store keeps a series
 * for each set of labels. */
#pragma once

#include "client/serve/placement.h"
#include "proto/query/pprof/pprof.h"

/* A zeroed one is ready for origins_begin(). */
struct origins {
    struct table given;      /* the session's labels: their values, by name */
    struct placement target; /* what holds for every process of the session */
    struct table sightings;  /* by process */
    struct table by_labels;
};

/* CONFIG is the session's. */
void origins_begin(struct origins *origins, struct span config);
/* THREAD, which may be null, was sampled at TIME. The result lasts until origins_forget(), which
 * must come before THREAD goes. */
const struct stream_thread *origins_find(struct origins *origins,
                                         const struct stream_thread *thread, uint64_t time);
bool origins_are_full(const struct origins *origins);
void origins_forget(struct origins *origins);
void origins_done(struct origins *origins);

/* For a struct pprof_part. */
void origins_put_labels(struct pprof *pprof, struct buffer *sample, const struct sample_key *key);
