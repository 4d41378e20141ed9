/* A call tree as a list, with each node before its children and the heavier children first. */
#pragma once

#include "proto/query/rows.h"

struct outline_line {
    struct row row;
    uint32_t depth;   /* 0 for the outermost callers, or if it is inverted the innermost callees */
    bool has_sibling; /* one of them follows */
    bool is_whole;    /* it has all of its parent's total */
};

/* It starts zeroed. */
struct outline {
    enum rows_by by;
    const struct measure *measure; /* null if there are no samples */
    struct amount total;
    struct outline_line *lines;
    size_t count;
    size_t n_omitted;
    uint32_t depth_max;
};

/* Uses the profile's main measure. With a LIMIT, only that many of the heaviest nodes are kept. */
void outline_compute(const struct profile *profile, const struct rows_query *query, bool inverted,
                     size_t limit, struct outline *outline);
void outline_done(struct outline *outline);

/* Writes the member "tree". ALLOWANCE may be null. */
void outline_put(struct buffer *out, const struct outline *outline, struct allowance *allowance);
