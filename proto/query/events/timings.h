/* How often each event happened, and how long its intervals took: `report --by event`. */
#pragma once

#include "proto/query/events/log.h"

/* Its bounds go 1, 2, 5, 10 and so on, in nanoseconds. */
#define TIMING_BINS 58

struct timing {
    const char *name;
    uint64_t count;  /* a start and its end count once */
    uint64_t errors; /* syscalls that failed */
    uint64_t total;
    uint64_t *durations; /* of those that have one, the shortest first */
    size_t n_timed, capacity;
};

/* It starts zeroed. */
struct timings {
    struct timing *items; /* by total, and then by count */
    size_t count;
};

/* The result points into the events' names. */
void timings_compute(const struct logged_event *events, size_t n_events, struct timings *timings);
void timings_done(struct timings *timings);

/* The least duration that PERCENT of them do not exceed. There must be one. */
uint64_t timing_percentile(const struct timing *timing, unsigned percent);
/* How many took less than timing_bound(BIN), and not less than the bound before. */
size_t timing_count_in(const struct timing *timing, int bin);
uint64_t timing_bound(int bin);

/* Writes the members "by" and "rows". LIMIT is the most rows, or 0 for all. */
void timings_put(struct buffer *out, const struct timings *timings, size_t limit);
