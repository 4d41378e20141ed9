#include "client/views/report/print.h"

#include <inttypes.h>
#include <sys/param.h>

void report_print_measure(const struct table_style *style, const struct measure *measure)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer states = {0};
    if (measure->off_cpu > 0)
        buffer_printf(&states, ", %s on-CPU and %s off-CPU",
                      columns_weight(measure, measure->weight - measure->off_cpu).text,
                      columns_weight(measure, measure->off_cpu).text);
    columns_print_text(style, &line, "%s: %s in %" PRIu64 " samples%s", measure->name,
                       columns_weight(measure, measure->weight).text, measure->samples,
                       buffer_string(&states));
}

/* CALLS is "caller" or "callee" for a table of those, which has no self; or null. */
static void print_heading(const struct table_style *style, enum rows_by by,
                          const struct measure *measure, const char *calls)
{
    AUTO_BUFFER struct buffer line = {0};
    if (!calls)
        buffer_printf(&line, "%6s %9s  ", "self%", "self");
    if (rows_by_has_totals(by))
        buffer_printf(&line, "%6s %9s  ", "total%", "total");
    if (measure->off_cpu > 0)
        buffer_printf(&line, "%9s %9s  ", "on-CPU", "off-CPU");
    buffer_append_string(&line, calls ?: rows_by_names[by]);
    columns_print_heading(style, buffer_string(&line));
}

/* Shares are of WHOLE. */
static void print_row(const struct table_style *style, enum rows_by by, const struct row *row,
                      bool has_self, uint64_t whole)
{
    const struct measure *measure = row->measure;
    AUTO_BUFFER struct buffer line = {0};
    if (has_self)
        columns_append_share(&line, measure, row->self.weight, whole);
    if (rows_by_has_totals(by))
        columns_append_share(&line, measure, row->total.weight, whole);
    if (measure->off_cpu > 0)
        buffer_printf(&line, "%9s %9s  ",
                      columns_weight(measure, row->total.weight - row->total.off_cpu).text,
                      columns_weight(measure, row->total.off_cpu).text);
    columns_print_row(style, &line, by, row);
}

/* Prints the rows of MEASURE, and returns how many there are. */
static size_t print_table(const struct table_style *style, const struct rows *rows,
                          const struct measure *measure, const char *calls, uint64_t whole)
{
    size_t count = 0;
    ARRAY_FOREACH (row, rows->items, rows->count) {
        if (row->measure != measure)
            continue;
        if (count == 0)
            print_heading(style, rows->by, measure, calls);
        if (count++ < (style->limit ?: SIZE_MAX))
            print_row(style, rows->by, row, !calls, whole);
    }
    columns_print_omitted(style, count - MIN(count, style->limit ?: SIZE_MAX));
    return count;
}

void report_print_rows(const struct table_style *style, const struct rows *rows)
{
    for (size_t first = 0; first < rows->count;) {
        const struct measure *measure = rows->items[first].measure;
        fputs(first > 0 ? "\n" : "", style->out);
        report_print_measure(style, measure);
        first += print_table(style, rows, measure, NULL, measure->weight);
    }
}

void report_print_calls(const struct table_style *style, const struct answer *answer)
{
    const char *name = answer->question.view == VIEW_CALLERS ? "caller" : "callee";
    ARRAY_FOREACH (own, answer->function.items, answer->function.count) {
        const struct measure *measure = own->measure;
        fputs(own > answer->function.items ? "\n" : "", style->out);
        report_print_measure(style, measure);
        columns_print_function(style, own);
        if (print_table(style, &answer->rows, measure, name, own->total.weight) == 0)
            fprintf(style->out, "It has no %s in these samples.\n", name);
    }
}
