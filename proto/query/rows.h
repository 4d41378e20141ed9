/* A profile as a table: what `report`, `diff`, `top` and `profile.get` show. */
#pragma once

#include "proto/query/amounts.h"

enum rows_by {
    ROWS_BY_FUNCTION,
    ROWS_BY_LINE,
    ROWS_BY_MODULE,
    ROWS_BY_THREAD,
    ROWS_BY_PROCESS,
    ROWS_BY_QUEUE,
    ROWS_BY_COUNT,
    /* These are no rows of a profile, so only a question takes them. */
    ROWS_BY_EVENT = ROWS_BY_COUNT,
    ROWS_BY_STALL,
    ROWS_BY_ANY_COUNT,
};

extern const char *const rows_by_names[ROWS_BY_ANY_COUNT];

/* A thread, process or queue calls nothing, so its total is its self. */
static inline bool rows_by_has_totals(enum rows_by by)
{
    return by <= ROWS_BY_MODULE;
}

/* For those that have totals. */
static inline enum grain rows_grain(enum rows_by by)
{
    return by == ROWS_BY_MODULE ? GRAIN_MODULE : by == ROWS_BY_LINE ? GRAIN_LINE : GRAIN_FUNCTION;
}

static inline const char *rows_thread_name(enum rows_by by, const struct stream_thread *thread)
{
    return by == ROWS_BY_PROCESS ? thread->process : thread->comm;
}

struct rows_query {
    enum rows_by by;
    bool across_modules; /* functions of one name are one row */
    bool by_address;     /* the rows of a line are told apart by their addresses too */
    bool credits_program;
    bool sorts_by_total;
    struct filter filter; /* only filter_accepts_key() is asked */
    /* With a function here, the rows are its direct callers or callees, by function or line. Their
     * self and total are the callee's, as far as they came through that call. A call that a
     * function makes of itself has no row. */
    const char *function;
    const char *function_module; /* null for any */
    bool lists_callees;
    /* Not with a function. Only the files that have a home get rows, and a line has only one. */
    const struct table *homes;
};

/* One of frame, thread and queue is set, as the query has it; none for "[no queue]". */
struct row {
    const struct stream_frame *frame;
    const struct stream_thread *thread; /* under its latest name */
    const struct queue *queue;
    const struct measure *measure;
    struct amount self;
    struct amount total; /* a sample counts once, however often it recurses */
};

/* Grouped by measure, time first; then by self or total, largest first. The rows point into the
 * profile and its decoder. */
struct rows {
    enum rows_by by;
    struct row *items;
    size_t count, capacity;
};

/* ROWS starts zeroed. They are wrong if this spends the profile's allowance. */
void rows_compute(const struct profile *profile, const struct rows_query *query, struct rows *rows);
void rows_done(struct rows *rows);
#define AUTO_ROWS CLEANUP(rows_done)

/* Appends what a table calls ROW, made printable: "heavy  split", "main (4312)". */
void rows_append_label(enum rows_by by, const struct row *row, struct buffer *out);
/* Writes the members that say what ROW is, and what its weights count. */
void rows_put_identity(struct buffer *out, enum rows_by by, const struct row *row);
/* Writes the members for its self and total. */
void rows_put_amounts(struct buffer *out, const struct row *row);
/* Writes both, as an element of an array. */
void rows_put_row(struct buffer *out, enum rows_by by, const struct row *row);
/* Writes the member "totals". */
void rows_put_totals(struct buffer *out, const struct profile *profile);
/* Writes the members "by", "rows" and "totals" into an open JSON object. LIMIT is the most rows
 * for each measure, or 0 for all. */
void rows_put(struct buffer *out, const struct profile *profile, const struct rows *rows,
              size_t limit);
