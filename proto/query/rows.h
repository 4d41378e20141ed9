/* A profile as a table: what `report`, `diff`, `top` and `profile.get` show. */
#pragma once

#include "proto/query/filter.h"

enum rows_by {
    ROWS_BY_FUNCTION,
    ROWS_BY_LINE,
    ROWS_BY_MODULE,
    ROWS_BY_THREAD,
    ROWS_BY_PROCESS,
    ROWS_BY_QUEUE,
    ROWS_BY_COUNT,
};

extern const char *const rows_by_names[ROWS_BY_COUNT];

/* A thread, process or queue calls nothing, so its total is its self. */
static inline bool rows_by_has_totals(enum rows_by by)
{
    return by <= ROWS_BY_MODULE;
}

struct rows_query {
    enum rows_by by;
    bool across_modules;  /* functions of one name are one row */
    struct filter filter; /* its time range is not used: a profile keeps no times */
    /* With a function here, the rows are its direct callers, by function or line. A caller's self
     * and total are the function's own, as far as they came through that caller. */
    const char *callers_of;
    const char *callers_of_module; /* null for any */
};

struct amount {
    uint64_t samples;
    uint64_t weight;
    uint64_t off_cpu; /* the part of the weight */
};

/* One of frame, thread and queue is set, as the query has it; none for "[no queue]". */
struct row {
    const struct stream_frame *frame;
    const struct stream_thread *thread; /* under its latest name; for a process, the main thread */
    const struct queue *queue;
    const struct measure *measure;
    struct amount self;
    struct amount total; /* a sample counts once, however often it recurses */
};

/* Grouped by measure, time first; then by self and total, largest first. The rows point into the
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
/* Writes the members "by", "rows" and "totals" into an open JSON object. LIMIT is the most rows
 * for each measure, or 0 for all. */
void rows_put(struct buffer *out, const struct profile *profile, const struct rows *rows,
              size_t limit);
