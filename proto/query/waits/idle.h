/* Judges whether a thread that waits has nothing to do. It learns from a stream where each thread
 * waits and works, so a verdict can change, and the last is the best. It keeps nothing of the
 * stream's, and so outlasts a `forget`. docs/stalls.md gives the rules. */
#pragma once

#include "proto/query/waits/stall.h"

/* A wait at a further place is not idle. */
#define IDLE_SITES_MAX 16384
/* Past this many, what is known of each thread starts afresh. */
#define IDLE_THREADS_MAX 32768

enum idleness {
    IDLE_NOT,
    IDLE_FOR_WORK,
    IDLE_SLEEP,
    IDLE_JOIN,
    IDLE_SEEN_ELSEWHERE, /* the time is that of another wait, which is not idle */
    IDLE_COUNT,
};

extern const char *const idleness_names[IDLE_COUNT];

/* It starts zeroed. */
struct idle_judge {
    struct table sites;
    struct table threads;
    struct table families;
};

void idle_add_sample(struct idle_judge *judge, const struct stream_record *sample);
/* Fills in the last members of STALL, which was read from RECORD. */
void idle_add_stall(struct idle_judge *judge, const struct stream_record *record,
                    struct stall *stall, struct allowance *allowance);
void idle_judge_done(struct idle_judge *judge);

/* SITE may be null. */
enum idleness idle_verdict(const struct wait_site *site);
/* Whether STALL had nothing to do, and did not then wait for a CPU for THRESHOLD or longer. */
bool idle_covers(const struct stall *stall, uint64_t threshold);
/* The program's function that waits there; null if unknown. */
const char *idle_site_function(const struct wait_site *site);
