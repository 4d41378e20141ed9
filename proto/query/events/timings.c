#include "proto/query/events/timings.h"

#include "proto/base/json/write.h"

#include <sys/param.h>

static int compare_durations(const void *left, const void *right)
{
    return compare_numbers(*(const uint64_t *)left, *(const uint64_t *)right);
}

static int compare_timings(const void *left_pointer, const void *right_pointer)
{
    const struct timing *left = left_pointer;
    const struct timing *right = right_pointer;
    return compare_numbers(right->total, left->total) ?: compare_numbers(right->count, left->count)
                                                      ?: strcmp(left->name, right->name);
}

static void add_event(struct timing *timing, const struct logged_event *event)
{
    timing->name = event->name;
    timing->count++;
    timing->errors += logged_event_has_failed(event);
    if (!logged_event_is_interval(event))
        return;
    timing->total = MIN(timing->total + logged_event_duration(event), STREAM_AMOUNT_MAX);
    *ARRAY_PUSH(timing->durations, timing->n_timed, timing->capacity) =
        logged_event_duration(event);
}

void timings_compute(const struct logged_event *events, size_t n_events, struct timings *timings)
{
    CLEANUP(table_done) struct table by_name = {0};
    ARRAY_FOREACH (event, events, n_events)
        add_event(TABLE_INSERT(&by_name, event->name, struct timing, NULL), event);
    timings->items = xcalloc(table_count(&by_name), sizeof(struct timing));
    TABLE_FOREACH (struct timing, timing, &by_name) {
        if (timing->n_timed > 0)
            qsort(timing->durations, timing->n_timed, sizeof(uint64_t), compare_durations);
        timings->items[timings->count++] = *timing;
    }
    qsort(timings->items, timings->count, sizeof(struct timing), compare_timings);
}

void timings_done(struct timings *timings)
{
    ARRAY_FOREACH (timing, timings->items, timings->count)
        free(timing->durations);
    free(timings->items);
}

uint64_t timing_percentile(const struct timing *timing, unsigned percent)
{
    return timing->durations[howmany(timing->n_timed * percent, 100) - 1];
}

uint64_t timing_bound(int bin)
{
    static const uint64_t leads[] = {1, 2, 5};
    uint64_t bound = bin < 0 ? 0 : leads[bin % 3];
    for (; bin >= 3; bin -= 3)
        bound *= 10;
    return bound;
}

static size_t count_below(const struct timing *timing, uint64_t bound)
{
    return bound > 0 ? array_count_up_to(timing->durations, timing->n_timed, sizeof(uint64_t), 0,
                                         bound - 1)
                     : 0;
}

size_t timing_count_in(const struct timing *timing, int bin)
{
    return count_below(timing, timing_bound(bin)) - count_below(timing, timing_bound(bin - 1));
}

static void put_durations(struct buffer *out, const struct timing *timing)
{
    json_put_uint(out, "timed", timing->n_timed);
    json_put_uint(out, "total", timing->total);
    json_put_uint(out, "min", timing->durations[0]);
    json_put_uint(out, "p50", timing_percentile(timing, 50));
    json_put_uint(out, "p90", timing_percentile(timing, 90));
    json_put_uint(out, "p99", timing_percentile(timing, 99));
    json_put_uint(out, "max", timing_percentile(timing, 100));
    json_open(out, "histogram", '[');
    for (int bin = 0; bin < TIMING_BINS; bin++) {
        if (timing_count_in(timing, bin) == 0)
            continue;
        json_open(out, NULL, '{');
        json_put_uint(out, "from", timing_bound(bin - 1));
        json_put_uint(out, "below", timing_bound(bin));
        json_put_uint(out, "count", timing_count_in(timing, bin));
        json_close(out, '}');
    }
    json_close(out, ']');
}

void timings_put(struct buffer *out, const struct timings *timings, size_t limit)
{
    json_put_string(out, "by", "event");
    json_open(out, "rows", '[');
    ARRAY_FOREACH (timing, timings->items, MIN(timings->count, limit ?: SIZE_MAX)) {
        json_open(out, NULL, '{');
        json_put_string(out, "name", timing->name);
        json_put_uint(out, "count", timing->count);
        if (timing->errors > 0)
            json_put_uint(out, "errors", timing->errors);
        if (timing->n_timed > 0)
            put_durations(out, timing);
        json_close(out, '}');
    }
    json_close(out, ']');
}
