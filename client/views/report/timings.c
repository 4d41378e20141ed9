#include "client/views/report/print.h"

#include <inttypes.h>
#include <sys/param.h>

#define HISTOGRAMS_MAX 3
#define BAR "########################################"

static void print_row(const struct table_style *style, const struct timing *timing)
{
    static const unsigned percents[] = {50, 90, 99, 100};
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer remarks = {0};
    buffer_printf(&line, "%8" PRIu64 " %8s", timing->count,
                  timing->n_timed > 0 ? duration_format(timing->total).text : "");
    ARRAY_FOREACH (percent, percents, ARRAY_LENGTH(percents))
        buffer_printf(
            &line, " %8s",
            timing->n_timed > 0 ? duration_format(timing_percentile(timing, *percent)).text : "");
    buffer_append_string(&line, "  ");
    if (timing->errors > 0)
        buffer_printf(&remarks, "  (%" PRIu64 " failed)", timing->errors);
    if (timing->n_timed > 0 && timing->n_timed < timing->count)
        buffer_printf(&remarks, "  (%zu timed)", timing->n_timed);
    columns_print_text(style, &line, "%s%s", timing->name, buffer_string(&remarks));
}

static void print_histogram(const struct table_style *style, const struct timing *timing)
{
    size_t most = 1;
    for (int bin = 0; bin < TIMING_BINS; bin++)
        most = MAX(most, timing_count_in(timing, bin));
    AUTO_BUFFER struct buffer line = {0};
    fputc('\n', style->out);
    columns_print_text(style, &line, "%s", timing->name);
    for (int bin = 0; bin < TIMING_BINS; bin++) {
        size_t count = timing_count_in(timing, bin);
        if (count > 0)
            fprintf(style->out, "%8s to %-7s %8zu  %.*s\n",
                    duration_format(timing_bound(bin - 1)).text,
                    duration_format(timing_bound(bin)).text, count,
                    (int)howmany(count * strlen(BAR), most), BAR);
    }
}

void report_print_timings(const struct table_style *style, const struct timings *timings)
{
    uint64_t count = 0;
    ARRAY_FOREACH (timing, timings->items, timings->count)
        count += timing->count;
    if (count == 0)
        return;
    AUTO_FREE char *heading =
        xasprintf("%8s %8s %8s %8s %8s %8s  event", "count", "total", "p50", "p90", "p99", "max");
    fprintf(style->out, "events: %" PRIu64 ", with a start and its end as one\n", count);
    columns_print_heading(style, heading);
    size_t n_shown = MIN(timings->count, style->limit ?: SIZE_MAX);
    ARRAY_FOREACH (timing, timings->items, n_shown)
        print_row(style, timing);
    columns_print_omitted(style, timings->count - n_shown);
    ARRAY_FOREACH (timing, timings->items, MIN(n_shown, HISTOGRAMS_MAX))
        if (timing->n_timed > 1)
            print_histogram(style, timing);
}
