/* The latest timer samples, kept to say what a thread was doing while another waited for it. */
#pragma once

#include "proto/base/table.h"
#include "proto/query/place.h"
#include "proto/query/stream/decoder.h"

#define ACTIVITY_SAMPLES_MAX ((size_t)1 << 18)
/* With more function names than this, it starts afresh. */
#define ACTIVITY_NAMES_MAX 100000

/* It starts zeroed. */
struct activity {
    struct activity_sample *samples; /* a ring */
    size_t n_added;
    uint64_t complete_since; /* earlier samples have been dropped */
    uint64_t action;         /* only one is followed, so that two timers do not count time twice */
    struct table names;
};

void activity_add(struct activity *activity, const struct stream_record *sample);
/* Finds where thread TID spent the most time between FROM and TO, and returns how much: 0 if that
 * is not known. PLACE lasts until the next sample. */
uint64_t activity_find(const struct activity *activity, uint32_t tid, uint64_t from, uint64_t to,
                       struct allowance *allowance, struct place *place);
void activity_done(struct activity *activity);
