/* The latency figures as text. */
#pragma once

#include "proto/query/latency/figures.h"

/* From the most lines to the fewest. */
enum table_detail {
    DETAIL_EVERY_BUCKET,
    DETAIL_FOLDED, /* every bucket, in two halves side by side, without the CPUs */
    DETAIL_USED_BUCKETS,
    DETAIL_SUBTOTALS,
    DETAIL_SUMMARY,
};

struct table_layout {
    enum table_detail detail;
    size_t first_cpu; /* the CPUs that get columns of their own */
    size_t n_cpus;
};

#define TABLE_FOLDED_WIDTH 80

/* How many CPUs' columns fit in WIDTH characters. */
size_t latency_table_cpus_in(size_t width);
void latency_table_format(const struct latency_figures *figures, struct table_layout layout,
                          struct buffer *out);
void latency_table_format_csv(const struct latency_figures *figures, struct buffer *out);
