/* The calls into and out of some lines of a program, with the lines that make them. */
#pragma once

#include "proto/query/amounts.h"

struct call_site {
    const struct stream_frame *frame; /* that calls */
};

/* All calls between the chosen frames and one other function. A sample counts once. */
struct call {
    const struct stream_frame *other;
    uint64_t weight;
    struct table sites; /* of struct call_site, one for each line */

    /* Private. */
    uint32_t last_bucket;
};

struct call_list {
    struct call *items; /* the heaviest first */
    size_t count, capacity;

    /* Private. */
    struct table by_function;
};

struct calls {
    struct call_list callers;
    struct call_list callees;
};

/* Its answer must be the same for all frames of one function at one line. */
typedef bool calls_chooser(const struct stream_frame *frame, const void *user);

/* CALLS starts zeroed. A call from one chosen frame to another is left out. The result is wrong if
 * this spends the profile's allowance. */
void calls_find(const struct profile *profile, const struct measure *measure,
                calls_chooser *chooses, const void *user, struct calls *calls);
void calls_done(struct calls *calls);
#define AUTO_CALLS CLEANUP(calls_done)
