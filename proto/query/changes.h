/* Two sets of runs, row by row. Rows are matched by name alone, because pids, serials, addresses
 * and even the program's file name may differ from one run to the next. */
#pragma once

#include "proto/query/rows.h"
#include "proto/query/store.h"

enum side {
    SIDE_BEFORE,
    SIDE_AFTER,
    SIDE_COUNT,
};

/* Runs of the same work. */
struct runs {
    const struct store **stores;
    size_t count;
    double scale; /* their weights are multiplied by this; 0 stands for 1 */
};

/* Of a number that each run gives. */
struct spread {
    double sum;
    double sum_of_squares;
};

/* What a side's runs have of one row's total. */
struct evidence {
    uint64_t samples;
    uint64_t switches; /* see switches.h; 0 without timelines, or for rows that are no frames */
    struct spread weight;
    struct spread share; /* of the whole run */
};

struct change {
    struct row row;            /* says what it is: the later one, if both have it */
    uint64_t self[SIDE_COUNT]; /* these two are for a mean run */
    uint64_t total[SIDE_COUNT];
    struct evidence evidence[SIDE_COUNT];
};

struct changes {
    struct change whole; /* it has no row */
    size_t n_runs[SIDE_COUNT];
    bool are_counts; /* of events that were each recorded, so that there is no error of sampling */
    struct change *items;
    size_t count;
};

static inline int64_t change_in(const uint64_t weights[SIDE_COUNT])
{
    return (int64_t)(weights[SIDE_AFTER] - weights[SIDE_BEFORE]);
}

/* QUERY's filter names a measure that every run has. */
void changes_compute(const struct runs sides[SIDE_COUNT], const struct rows_query *query,
                     struct changes *changes);
/* Sorts the rows by the change in self, from the largest growth to the largest fall. With a LIMIT,
 * only that many of the largest changes are kept. Returns how many it left out. */
size_t changes_sort(struct changes *changes, size_t limit);
void changes_done(struct changes *changes);
