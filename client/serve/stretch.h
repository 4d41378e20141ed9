/* The CPU profile of one stretch of time, while its samples come in. Times are the monotonic
 * clock's. */
#pragma once

#include "proto/query/pprof/pprof.h"
#include "proto/query/recording/quality.h"

/* Unzipped. Samples beyond it are counted as left out. */
#define STRETCH_BYTES_MAX (16 * MIB)

/* What all the stretches of one stream have in common. */
struct stretch_terms {
    struct measure cpu_time; /* its divisor is the timer's period */
    struct loss no_loss;     /* knows which advice fits */
    uint64_t wall_offset;    /* from the monotonic clock to the time since 1970 */
};

struct stretch {
    const struct stretch_terms *terms;
    uint64_t start;
    struct buckets buckets; /* the samples that still point into the stream's definitions */
    struct pprof *pprof;    /* the others */
    struct quality quality;
    uint64_t n_other;    /* samples that are not of CPU time */
    uint64_t n_left_out; /* for lack of room */
};

void stretch_init(struct stretch *stretch, const struct stretch_terms *terms, uint64_t start);
/* RECORD is a sample or a loss. KEY is null unless it is a sample of CPU time. */
void stretch_add(struct stretch *stretch, const struct stream_record *record,
                 const struct sample_key *key);
/* Lets go of the stream's definitions, and of the origins. */
void stretch_detach(struct stretch *stretch);
/* Adds a comment to the profile. */
void stretch_remark(struct stretch *stretch, const char *format, ...) PRINTF_LIKE(2);
int stretch_finish(struct stretch *stretch, uint64_t end, struct buffer *out, struct error *error);
void stretch_done(struct stretch *stretch);
