#include "client/views/latency/table.h"

#include "proto/base/duration.h"

#include <inttypes.h>

#define LABEL_WIDTH 16
#define CELL_WIDTH 11

static const struct group {
    const char *label;
    size_t first;
    size_t end;
} groups[] = {
    {"0 to 100 us", 0, 10},
    {"100 us to 1 ms", 10, 19},
    {"1 to 10 ms", 19, 28},
    {"10 to 50 ms", 28, LATENCY_BUCKETS - 1},
};

struct sheet {
    const struct latency_figures *figures;
    struct table_layout layout;
    struct buffer *out;
};

enum statistic {
    STATISTIC_COUNT,
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_MEAN,
    STATISTIC_THRESHOLD,
    STATISTIC_OVER,
};

static const char *const statistic_labels[] = {"count", "minimum",   "maximum",
                                               "mean",  "threshold", "over threshold"};

size_t latency_table_cpus_in(size_t width)
{
    size_t pair = (size_t)LATENCY_KIND_COUNT * CELL_WIDTH;
    return width < LABEL_WIDTH + pair ? 0 : (width - LABEL_WIDTH) / pair - 1;
}

static size_t count_cells(const struct sheet *sheet)
{
    return (1 + sheet->layout.n_cpus) * LATENCY_KIND_COUNT;
}

/* The cells come in pairs: all CPUs, then each one. */
static const struct latency_histogram *histogram_at(const struct sheet *sheet, size_t cell)
{
    size_t pair = cell / LATENCY_KIND_COUNT;
    const struct latency_column *column =
        pair == 0 ? &sheet->figures->all
                  : &sheet->figures->cpus[sheet->layout.first_cpu + pair - 1];
    return &column->kinds[cell % LATENCY_KIND_COUNT];
}

static void add_notices(const struct sheet *sheet)
{
    const struct latency_config *config = &sheet->figures->config;
    if (config->priority_min == config->priority_max)
        buffer_printf(sheet->out, "scheduler latency of priority %u only\n", config->priority_min);
    else if (config->priority_min > 0 || config->priority_max < PRIORITY_MAX)
        buffer_printf(sheet->out, "scheduler latency of priorities %u to %u only\n",
                      config->priority_min, config->priority_max);
    if (sheet->figures->lost > 0)
        buffer_printf(sheet->out, "LOST %" PRIu64 " events, so some latencies are missing\n",
                      sheet->figures->lost);
}

static void add_heading(const struct sheet *sheet)
{
    if (sheet->layout.n_cpus > 0) {
        buffer_printf(sheet->out, "%*s%*s", LABEL_WIDTH, "", 2 * CELL_WIDTH, "all CPUs");
        for (size_t i = 0; i < sheet->layout.n_cpus; i++) {
            AUTO_FREE char *name = xasprintf("CPU %zu", sheet->layout.first_cpu + i);
            buffer_printf(sheet->out, "%*s", 2 * CELL_WIDTH, name);
        }
        buffer_append_char(sheet->out, '\n');
    }
    buffer_printf(sheet->out, "%-*s", LABEL_WIDTH, "latency");
    for (size_t cell = 0; cell < count_cells(sheet); cell++)
        buffer_printf(sheet->out, "%*s", CELL_WIDTH, latency_kind_names[cell % LATENCY_KIND_COUNT]);
    buffer_append_char(sheet->out, '\n');
}

static void add_sum_of_buckets(const struct sheet *sheet, const char *label, size_t first,
                               size_t end)
{
    buffer_printf(sheet->out, "%-*s", LABEL_WIDTH, label);
    for (size_t cell = 0; cell < count_cells(sheet); cell++) {
        uint64_t sum = 0;
        for (size_t bucket = first; bucket < end; bucket++)
            sum += histogram_at(sheet, cell)->buckets[bucket];
        buffer_printf(sheet->out, " %*" PRIu64, CELL_WIDTH - 1, sum);
    }
    buffer_append_char(sheet->out, '\n');
}

static bool shows_bucket(const struct sheet *sheet, size_t bucket)
{
    const struct latency_histogram *kinds = sheet->figures->all.kinds;
    bool is_used =
        kinds[LATENCY_SCHEDULER].buckets[bucket] || kinds[LATENCY_INTERRUPT].buckets[bucket];
    return sheet->layout.detail <= DETAIL_FOLDED ||
           (sheet->layout.detail == DETAIL_USED_BUCKETS && is_used);
}

static void add_groups(const struct sheet *sheet, size_t first, size_t end)
{
    ARRAY_FOREACH (group, groups + first, end - first) {
        for (size_t bucket = group->first; bucket < group->end; bucket++) {
            AUTO_FREE char *label =
                xasprintf("  < %6s", duration_format(latency_bucket_bound(bucket)).text);
            if (shows_bucket(sheet, bucket))
                add_sum_of_buckets(sheet, label, bucket, bucket + 1);
        }
        add_sum_of_buckets(sheet, group->label, group->first, group->end);
    }
    if (end == ARRAY_LENGTH(groups))
        add_sum_of_buckets(sheet, "50 ms and more", LATENCY_BUCKETS - 1, LATENCY_BUCKETS);
}

static void add_statistic_cell(const struct sheet *sheet, enum statistic statistic, size_t cell)
{
    const struct latency_histogram *histogram = histogram_at(sheet, cell);
    uint64_t threshold = latency_figures_threshold(sheet->figures, cell % LATENCY_KIND_COUNT);
    const uint64_t values[] = {
        [STATISTIC_COUNT] = histogram->count, [STATISTIC_MIN] = histogram->min,
        [STATISTIC_MAX] = histogram->max,     [STATISTIC_MEAN] = latency_histogram_mean(histogram),
        [STATISTIC_THRESHOLD] = threshold,    [STATISTIC_OVER] = histogram->over,
    };
    bool needs_threshold = statistic == STATISTIC_THRESHOLD || statistic == STATISTIC_OVER;
    bool has_value =
        statistic == STATISTIC_COUNT || (needs_threshold ? threshold : histogram->count);
    if (!has_value)
        buffer_printf(sheet->out, "%*s", CELL_WIDTH, "-");
    else if (statistic == STATISTIC_COUNT || statistic == STATISTIC_OVER)
        buffer_printf(sheet->out, " %*" PRIu64, CELL_WIDTH - 1, values[statistic]);
    else
        buffer_printf(sheet->out, " %*s", CELL_WIDTH - 1, duration_format(values[statistic]).text);
}

static void add_statistics(const struct sheet *sheet)
{
    for (enum statistic statistic = 0; statistic < ARRAY_LENGTH(statistic_labels); statistic++) {
        buffer_printf(sheet->out, "%-*s", LABEL_WIDTH, statistic_labels[statistic]);
        for (size_t cell = 0; cell < count_cells(sheet); cell++)
            add_statistic_cell(sheet, statistic, cell);
        buffer_append_char(sheet->out, '\n');
    }
}

static void add_folded(const struct sheet *sheet)
{
    AUTO_BUFFER struct buffer left_text = {0};
    AUTO_BUFFER struct buffer right_text = {0};
    struct sheet left = {sheet->figures, {DETAIL_FOLDED}, &left_text};
    struct sheet right = {sheet->figures, {DETAIL_FOLDED}, &right_text};
    add_heading(&left);
    add_groups(&left, 0, ARRAY_LENGTH(groups) / 2);
    add_heading(&right);
    add_groups(&right, ARRAY_LENGTH(groups) / 2, ARRAY_LENGTH(groups));
    add_statistics(&right);

    int indent = TABLE_FOLDED_WIDTH - LABEL_WIDTH - LATENCY_KIND_COUNT * CELL_WIDTH;
    char *left_lines = buffer_string(&left_text);
    for (char *right_lines = buffer_string(&right_text); *right_lines;) {
        buffer_printf(sheet->out, "%-*s", indent, strsep(&left_lines, "\n") ?: "");
        buffer_printf(sheet->out, "%s\n", strsep(&right_lines, "\n"));
    }
}

void latency_table_format(const struct latency_figures *figures, struct table_layout layout,
                          struct buffer *out)
{
    struct sheet sheet = {figures, layout, out};
    add_notices(&sheet);
    if (layout.detail == DETAIL_FOLDED) {
        add_folded(&sheet);
        return;
    }
    add_heading(&sheet);
    if (layout.detail != DETAIL_SUMMARY) {
        add_groups(&sheet, 0, ARRAY_LENGTH(groups));
        buffer_append_char(out, '\n');
    }
    add_statistics(&sheet);
}

void latency_table_format_csv(const struct latency_figures *figures, struct buffer *out)
{
    buffer_append_string(out, "microseconds,interrupts\n");
    for (size_t bin = 0; bin < LATENCY_FINE_BINS; bin++)
        buffer_printf(out, "%zu,%" PRIu64 "\n", bin, figures->fine_bins[bin]);
}
