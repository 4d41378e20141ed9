/* What the run has published lately, for `profile.get`; and the judge that marks idle stalls. */
#pragma once

#include "daemon/worker/name/entry.h"
#include "proto/query/store.h"
#include "proto/query/waits/idle.h"

/* Past this, or when the dictionary is replaced, everything starts afresh. */
#define RECENT_BUCKETS_MAX 200000
/* Of samples with their times, of events and of stalls. Past this, the older half is dropped. */
#define RECENT_ITEMS_MAX 65536

/* It starts zeroed. */
struct recent {
    struct store store;
    struct dictionary *dictionary; /* the one that the store points into */
    /* The times from which each part of the store is whole. */
    uint64_t profile_since, timeline_since, events_since, stalls_since;
    struct idle_judge judge;
    struct buffer text; /* of the latest entry, if it was changed */
};

/* A stall that is idle gets that added to its text. STALL_THRESHOLD is the session's. */
void recent_add(struct recent *recent, struct entry *entry, uint64_t stall_threshold);
