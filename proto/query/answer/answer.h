/* A question about a store, and its answer. `report` and `profile.get` both come here, and so say
 * the same. */
#pragma once

#include "proto/query/answer/outline.h"
#include "proto/query/events/timings.h"
#include "proto/query/store.h"
#include "proto/query/waits/summary.h"

enum view {
    VIEW_FLAT,
    VIEW_TREE,
    VIEW_CALLERS,
    VIEW_CALLEES,
    VIEW_COUNT,
};

enum sorting {
    SORT_SELF,
    SORT_TOTAL,
    SORT_COUNT,
    SORT_DEFAULT = SORT_COUNT, /* by total for callers and callees, and otherwise by self */
};

extern const char *const view_names[VIEW_COUNT];
extern const char *const sorting_names[SORT_COUNT];

struct question {
    enum rows_by by;
    enum view view;
    enum sorting sorting;
    bool is_inverted;
    const char *function; /* whose callers or callees are wanted */
    size_t limit;         /* rows for each measure, or nodes; 0 for all */
    const char *file;     /* whose functions or lines are wanted; null for all */
};

/* Refuses a question whose parts do not go together, or with FILTER. */
int question_check(const struct question *question, const struct filter *filter,
                   struct error *error);
struct store_wants question_wants(const struct question *question);

/* It starts zeroed. The question says which members are filled. */
struct answer {
    struct question question;
    const struct store *store;
    struct rows rows;
    struct rows function; /* the one that was asked about, in each measure */
    struct outline outline;
    struct timings timings;
    struct wait_summary waits;
    struct buffer warnings; /* terminated messages */
};

/* STORE is what FILTER has kept. */
int answer_compute(struct answer *answer, const struct question *question,
                   const struct store *store, const struct filter *filter, struct error *error);
void answer_done(struct answer *answer);

/* Writes its members into an open JSON object. WARNINGS come before its own. */
void answer_put(struct buffer *out, const struct answer *answer, const struct buffer *warnings);
