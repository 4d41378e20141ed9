#include "proto/query/latency/figures.h"

#include "proto/base/duration.h"
#include "proto/base/json/write.h"

#include <sys/param.h>

const char *const latency_kind_names[LATENCY_KIND_COUNT] = {
    [LATENCY_SCHEDULER] = "scheduler",
    [LATENCY_INTERRUPT] = "interrupt",
};

static const uint32_t bounds_in_microseconds[LATENCY_BUCKETS - 1] = {
    10,   20,   30,   40,   50,   60,    70,    80,    90,    100,   200,
    300,  400,  500,  600,  700,  800,   900,   1000,  2000,  3000,  4000,
    5000, 6000, 7000, 8000, 9000, 10000, 20000, 30000, 40000, 50000,
};

uint64_t latency_bucket_bound(size_t bucket)
{
    return bounds_in_microseconds[bucket] * MICROSECOND;
}

uint64_t latency_histogram_mean(const struct latency_histogram *histogram)
{
    return histogram->count ? histogram->total / histogram->count : 0;
}

uint64_t latency_figures_threshold(const struct latency_figures *figures, enum latency_kind kind)
{
    return kind == LATENCY_SCHEDULER ? figures->config.sched_threshold
                                     : figures->config.irq_threshold;
}

static struct latency_column *column_of(struct latency_figures *figures, size_t cpu)
{
    if (cpu >= figures->n_cpus) {
        figures->cpus = xrealloc(figures->cpus, (cpu + 1) * sizeof(*figures->cpus));
        memset(figures->cpus + figures->n_cpus, 0,
               (cpu + 1 - figures->n_cpus) * sizeof(*figures->cpus));
        figures->n_cpus = cpu + 1;
    }
    return &figures->cpus[cpu];
}

static void histogram_add(struct latency_histogram *histogram, uint64_t latency, bool is_over)
{
    size_t bucket = 0;
    while (bucket < LATENCY_BUCKETS - 1 && latency >= latency_bucket_bound(bucket))
        bucket++;
    histogram->buckets[bucket]++;
    histogram->min = histogram->count ? MIN(histogram->min, latency) : latency;
    histogram->max = MAX(histogram->max, latency);
    histogram->total += latency;
    histogram->over += is_over;
    histogram->count++;
}

bool latency_figures_add(struct latency_figures *figures, enum latency_kind kind, uint32_t cpu,
                         uint64_t latency)
{
    uint64_t threshold = latency_figures_threshold(figures, kind);
    bool is_over = threshold > 0 && latency > threshold;
    histogram_add(&figures->all.kinds[kind], latency, is_over);
    histogram_add(&column_of(figures, cpu)->kinds[kind], latency, is_over);
    if (kind == LATENCY_INTERRUPT && latency / MICROSECOND < LATENCY_FINE_BINS)
        figures->fine_bins[latency / MICROSECOND]++;
    return is_over;
}

void latency_figures_copy(struct latency_figures *copy, const struct latency_figures *figures)
{
    free(copy->cpus);
    *copy = *figures;
    if (figures->cpus)
        copy->cpus = xcopy(figures->cpus, figures->n_cpus * sizeof(*figures->cpus));
}

void latency_figures_done(struct latency_figures *figures)
{
    free(figures->cpus);
    *figures = (struct latency_figures){.config = figures->config};
}

static void put_histogram_members(struct buffer *out, const struct latency_histogram *histogram)
{
    json_put_uint(out, "count", histogram->count);
    json_put_uint(out, "min", histogram->min);
    json_put_uint(out, "max", histogram->max);
    json_put_uint(out, "mean", latency_histogram_mean(histogram));
    json_put_uint(out, "total", histogram->total);
    json_put_uint(out, "over", histogram->over);
    json_open(out, "buckets", '[');
    for (size_t bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
        json_open(out, NULL, '{');
        if (bucket < LATENCY_BUCKETS - 1)
            json_put_uint(out, "below", latency_bucket_bound(bucket));
        json_put_uint(out, "count", histogram->buckets[bucket]);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_cpus(struct buffer *out, const struct latency_figures *figures,
                     enum latency_kind kind)
{
    json_open(out, "cpus", '[');
    for (size_t cpu = 0; cpu < figures->n_cpus; cpu++) {
        if (figures->cpus[cpu].kinds[kind].count == 0)
            continue;
        json_open(out, NULL, '{');
        json_put_uint(out, "cpu", cpu);
        put_histogram_members(out, &figures->cpus[cpu].kinds[kind]);
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void put_fine_bins(struct buffer *out, const struct latency_figures *figures)
{
    size_t n_bins = LATENCY_FINE_BINS;
    while (n_bins > 0 && figures->fine_bins[n_bins - 1] == 0)
        n_bins--;
    json_open(out, "by_microsecond", '[');
    ARRAY_FOREACH (bin, figures->fine_bins, n_bins)
        json_put_uint(out, NULL, *bin);
    json_close(out, ']');
}

void latency_figures_put_json(struct buffer *out, const char *key,
                              const struct latency_figures *figures)
{
    json_open(out, key, '{');
    for (enum latency_kind kind = 0; kind < LATENCY_KIND_COUNT; kind++) {
        json_open(out, latency_kind_names[kind], '{');
        put_histogram_members(out, &figures->all.kinds[kind]);
        if (latency_figures_threshold(figures, kind))
            json_put_uint(out, "threshold", latency_figures_threshold(figures, kind));
        put_cpus(out, figures, kind);
        if (kind == LATENCY_INTERRUPT)
            put_fine_bins(out, figures);
        json_close(out, '}');
    }
    json_put_uint(out, "lost", figures->lost);
    json_close(out, '}');
}

static void read_histogram(struct latency_histogram *histogram, struct span json)
{
    *histogram = (struct latency_histogram){
        .count = span_uint(span_member(json, "count")),
        .min = span_uint(span_member(json, "min")),
        .max = span_uint(span_member(json, "max")),
        .total = span_uint(span_member(json, "total")),
        .over = span_uint(span_member(json, "over")),
    };
    struct span bucket;
    struct span_cursor buckets = span_enter(span_member(json, "buckets"));
    for (size_t i = 0; i < LATENCY_BUCKETS && span_next_element(&buckets, &bucket); i++)
        histogram->buckets[i] = span_uint(span_member(bucket, "count"));
}

void latency_figures_read_json(struct latency_figures *figures, struct span json)
{
    latency_figures_done(figures);
    struct span element;
    for (enum latency_kind kind = 0; kind < LATENCY_KIND_COUNT; kind++) {
        struct span histogram = span_member(json, latency_kind_names[kind]);
        read_histogram(&figures->all.kinds[kind], histogram);
        struct span_cursor cpus = span_enter(span_member(histogram, "cpus"));
        while (span_next_element(&cpus, &element)) {
            uint64_t cpu = span_uint(span_member(element, "cpu"));
            if (cpu < LATENCY_CPUS_MAX)
                read_histogram(&column_of(figures, cpu)->kinds[kind], element);
        }
    }
    struct span interrupt = span_member(json, latency_kind_names[LATENCY_INTERRUPT]);
    struct span_cursor bins = span_enter(span_member(interrupt, "by_microsecond"));
    for (size_t i = 0; i < LATENCY_FINE_BINS && span_next_element(&bins, &element); i++)
        figures->fine_bins[i] = span_uint(element);
    figures->lost = span_uint(span_member(json, "lost"));
}
