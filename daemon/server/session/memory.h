/* Holds each run, and each user's runs together, to their limits on memory. Use is measured from
 * outside, since a worker is not trusted and its libraries allocate too. A worker is told how much
 * it may have, so that it can make do with less; a run that goes over all the same is ended. */
#pragma once

#include "proto/base/duration.h"

#define MEMORY_CHECK_PERIOD (100 * MILLISECOND)

struct run;

/* The limits are those at the run's start, so that a reload ends nothing. */
struct run_memory {
    uint64_t used;    /* in all, less the flight recorder's share of buffer_bytes */
    uint64_t relayed; /* the part of that which is in the daemon */
    uint64_t session_max;
    uint64_t user_max;
    uint64_t granted; /* what the worker was last told */
};

/* Fills in RUN's memory, and watches it for as long as it is among the runs. */
void memory_watch(struct run *run);
/* Brings each run's use up to date. */
void memory_measure(void);
void memory_done(void);
