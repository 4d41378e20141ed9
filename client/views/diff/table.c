#include "client/views/diff/print.h"

#include "client/cli/terminal.h"
#include "proto/base/text.h"

#include <sys/param.h>

#define RED "\033[31m"
#define BLUE "\033[34m"
#define PLAIN "\033[0m"
#define CHANGE_COLUMNS 12
#define WEIGHT_COLUMNS 9
#define FIGURES_COLUMNS (CHANGE_COLUMNS + SIDE_COUNT * (1 + WEIGHT_COLUMNS) + 2)
/* A narrower terminal does without the totals' before and after. */
#define WIDE_COLUMNS 100

static void print_change(const struct measure *measure, const uint64_t weights[SIDE_COUNT],
                         int width)
{
    uint64_t before = weights[SIDE_BEFORE];
    uint64_t after = weights[SIDE_AFTER];
    const char *sign = after > before ? "+" : "-";
    AUTO_FREE char *text =
        xasprintf("%s%s", after == before ? "" : sign,
                  columns_weight(measure, MAX(before, after) - MIN(before, after)).text);
    if (after != before && terminal_has_colour(stdout))
        printf("%s%*s" PLAIN, after > before ? RED : BLUE, width, text);
    else
        printf("%*s", width, text);
}

/* Returns the columns that it took. */
static size_t print_weights(const struct measure *measure, const uint64_t weights[SIDE_COUNT],
                            bool with_sides)
{
    print_change(measure, weights, CHANGE_COLUMNS);
    for (int side = 0; with_sides && side < SIDE_COUNT; side++)
        printf(" %*s", WEIGHT_COLUMNS, columns_weight(measure, weights[side]).text);
    fputs("  ", stdout);
    return with_sides ? FIGURES_COLUMNS : CHANGE_COLUMNS + 2;
}

static void print_title(const struct difference *difference)
{
    const struct measure *measure = difference->measure;
    const uint64_t *weights = difference->changes.whole.total;
    const size_t *n_runs = difference->changes.n_runs;
    AUTO_BUFFER struct buffer name = {0};
    text_append_printable(&name, measure->name);
    printf("%s: %s before, %s after: ", buffer_string(&name),
           columns_weight(measure, weights[SIDE_BEFORE]).text,
           columns_weight(measure, weights[SIDE_AFTER]).text);
    print_change(measure, weights, 0);
    printf(" (%+.1f%%)", 100.0 * (double)change_in(weights) / (double)MAX(weights[SIDE_BEFORE], 1));
    if (n_runs[SIDE_BEFORE] + n_runs[SIDE_AFTER] > SIDE_COUNT)
        printf(", as means of %zu and %zu runs", n_runs[SIDE_BEFORE], n_runs[SIDE_AFTER]);
    putchar('\n');
}

static void print_row(const struct table_style *style, const struct difference *difference,
                      const struct change *change)
{
    size_t used = print_weights(difference->measure, change->self, true);
    if (rows_by_has_totals(difference->by))
        used +=
            print_weights(difference->measure, change->total, style->room.columns >= WIDE_COLUMNS);
    struct table_style rest = *style;
    rest.room.columns -= MIN(used, rest.room.columns);
    rest.room.columns_max -= MIN(used, rest.room.columns_max);
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer label = {0};
    difference_append_label(difference->by, &change->row, &label);
    columns_print_line(&rest, &line, buffer_string(&label));
}

/* Threads and queues are matched by name, so one of their ids would mislead. */
void difference_append_label(enum rows_by by, const struct row *row, struct buffer *out)
{
    if (row->thread || row->queue)
        text_append_printable(out,
                              row->thread ? rows_thread_name(by, row->thread) : row->queue->name);
    else
        rows_append_label(by, row, out);
}

void difference_print(const struct table_style *style, const struct difference *difference)
{
    AUTO_BUFFER struct buffer heading = {0};
    buffer_printf(&heading, "%12s %9s %9s", "self change", "before", "after");
    if (rows_by_has_totals(difference->by))
        buffer_printf(&heading, "  %12s", "total change");
    if (rows_by_has_totals(difference->by) && style->room.columns >= WIDE_COLUMNS)
        buffer_printf(&heading, " %9s %9s", "before", "after");
    buffer_printf(&heading, "  %s", rows_by_names[difference->by]);
    if (difference->windows)
        windows_print(difference->windows);
    print_title(difference);
    columns_print_heading(style, buffer_string(&heading));
    ARRAY_FOREACH (change, difference->changes.items, difference->changes.count)
        print_row(style, difference, change);
    columns_print_omitted(style, difference->n_omitted);
}
