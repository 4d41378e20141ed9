/* Builds pprof's profile.proto, gzipped. A part's names are copied as it is added, so one profile
 * can be made from streams whose definitions do not last. */
#pragma once

#include "proto/base/error.h"
#include "proto/query/profile.h"

struct pprof;

/* Samples whose stacks have one frame list. */
struct pprof_part {
    const struct buckets *buckets;
    struct allowance *allowance; /* may be null */
    size_t bytes_max;            /* no sample is added once the profile has this size, unzipped */
    /* Calls pprof_put_label() for each label of the samples of KEY. */
    void (*put_labels)(struct pprof *pprof, struct buffer *sample, const struct sample_key *key);
};

/* MEASURES are all that the samples will have, in the order of their indexes. */
struct pprof *pprof_new(const struct measure *measures, size_t n_measures);
void pprof_free(struct pprof *pprof);

static inline void pprof_release(struct pprof **pprof)
{
    pprof_free(*pprof);
}

/* Returns how many samples found no room. */
uint64_t pprof_add(struct pprof *pprof, const struct pprof_part *part);
void pprof_put_label(struct pprof *pprof, struct buffer *sample, const char *key, const char *text);
/* WALL_START is in nanoseconds since 1970, or 0 if it is unknown. */
void pprof_put_times(struct pprof *pprof, uint64_t wall_start, uint64_t duration);
/* The period is MEASURE's divisor, and readers show that measure first. */
void pprof_put_period(struct pprof *pprof, const struct measure *measure);
void pprof_put_comment(struct pprof *pprof, const char *text);
int pprof_finish(const struct pprof *pprof, struct buffer *out, struct error *error);
