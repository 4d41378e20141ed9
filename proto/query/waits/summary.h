/* Stalls, added up by where they waited: what `report --by stall` and `stalls` end with. */
#pragma once

#include "proto/query/waits/idle.h"
#include "proto/query/waits/keepsake.h"

/* Stalls at further places share one group, which has no stack. */
#define WAIT_GROUPS_MAX 16384
/* For each group. One more takes the place of the rarest. */
#define WAIT_WAKERS_MAX 16
/* Past this many pairs of a group and a thread, further threads are not counted. */
#define WAIT_THREADS_MAX 262144

/* A thread, an interrupt or a stranger; for time spent runnable, a hog. */
struct wait_waker {
    struct record_party party;
    const char *interrupt;
    const char *stranger;
    const char *cause; /* the function in which it was itself waiting, or null */
    bool is_timer;
    uint64_t count;
    uint64_t total;
};

struct wait_group {
    struct stall worst; /* its stacks are those of the first */
    bool is_for_cpu;
    enum idleness idleness;
    uint64_t count;
    uint64_t total;
    uint64_t runnable; /* the part of the total */
    uint32_t n_threads;
    struct wait_waker *wakers; /* the commonest first, but timers last */
    size_t n_wakers, wakers_capacity;

    /* Private: of the stalls that were then kept from a CPU, as a group of their own. */
    struct wait_group *late;
};

/* Set the first two members, and leave the rest zeroed. It needs only the judge to last. */
struct wait_summary {
    struct keepsakes keepsakes;
    uint64_t threshold; /* of the stalls */

    struct wait_group **groups; /* those that are not idle first, each kind by its total */
    size_t count, capacity;
    size_t n_idle;

    /* Private. */
    struct table by_key;
    struct table threads;
};

/* Returns the group that it is in. */
const struct wait_group *wait_summary_add(struct wait_summary *summary, const struct stall *stall);
/* Judges and sorts the groups. Nothing is added after this. */
void wait_summary_finish(struct wait_summary *summary);
/* Once judged: the group that has the runnable part of STALL instead of its own GROUP; or null. */
const struct wait_group *wait_summary_late_group(const struct wait_summary *summary,
                                                 const struct wait_group *group,
                                                 const struct stall *stall);
void wait_summary_done(struct wait_summary *summary);

/* Writes the members "by", "rows" and "totals". LIMIT is the most rows, or 0 for all. */
void wait_summary_put(struct buffer *out, const struct wait_summary *summary, size_t limit);

struct wait_totals {
    uint64_t count;
    uint64_t total;
};

/* Of the groups that are idle, or of the others. */
struct wait_totals wait_summary_totals(const struct wait_summary *summary, bool of_idle);
