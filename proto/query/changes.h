/* Two profiles, row by row. Rows are matched by name alone, because pids, serials, addresses and
 * even the program's file name may differ from one run to the next. */
#pragma once

#include "proto/query/rows.h"

enum side {
    SIDE_BEFORE,
    SIDE_AFTER,
    SIDE_COUNT,
};

struct change {
    struct row row; /* says what it is: the later one, if both have it */
    uint64_t self[SIDE_COUNT];
    uint64_t total[SIDE_COUNT];
};

struct changes {
    struct change *items;
    size_t count;
};

static inline int64_t change_in(const uint64_t weights[SIDE_COUNT])
{
    return (int64_t)(weights[SIDE_AFTER] - weights[SIDE_BEFORE]);
}

/* The rows of MEASURE, by the change in self, from the most slower to the most faster. With a
 * LIMIT, only that many of the largest changes are kept. Returns how many it left out. */
size_t changes_compute(const struct profile *const profiles[SIDE_COUNT], enum rows_by by,
                       const char *measure, size_t limit, struct changes *changes);
void changes_done(struct changes *changes);
