/* What the latency analysis has counted, in nanoseconds, and its JSON form. */
#pragma once

#include "proto/base/json/span.h"
#include "proto/config/latency.h"

/* The last has no upper bound. */
#define LATENCY_BUCKETS 33
/* Interrupt latencies are also counted by the microsecond, up to here. */
#define LATENCY_FINE_BINS 500
#define LATENCY_CPUS_MAX 8192

enum latency_kind {
    LATENCY_SCHEDULER,
    LATENCY_INTERRUPT,
    LATENCY_KIND_COUNT,
};

struct latency_histogram {
    uint64_t count;
    uint64_t min;
    uint64_t max;
    uint64_t total;
    uint64_t over;
    uint64_t buckets[LATENCY_BUCKETS];
};

struct latency_column {
    struct latency_histogram kinds[LATENCY_KIND_COUNT];
};

/* It starts zeroed, but for the configuration. */
struct latency_figures {
    struct latency_config config;
    struct latency_column all;
    struct latency_column *cpus; /* up to the highest CPU that has a latency */
    size_t n_cpus;
    uint64_t fine_bins[LATENCY_FINE_BINS];
    uint64_t lost;
};

extern const char *const latency_kind_names[LATENCY_KIND_COUNT];

/* The exclusive upper bound of any bucket but the last. */
uint64_t latency_bucket_bound(size_t bucket);
uint64_t latency_histogram_mean(const struct latency_histogram *histogram);

/* 0 if there is none. */
uint64_t latency_figures_threshold(const struct latency_figures *figures, enum latency_kind kind);
/* CPU is below LATENCY_CPUS_MAX. Returns whether LATENCY is over its threshold. */
bool latency_figures_add(struct latency_figures *figures, enum latency_kind kind, uint32_t cpu,
                         uint64_t latency);
void latency_figures_copy(struct latency_figures *copy, const struct latency_figures *figures);
void latency_figures_done(struct latency_figures *figures);

void latency_figures_put_json(struct buffer *out, const char *key,
                              const struct latency_figures *figures);
/* Replaces the counts with those of JSON, and keeps the configuration. */
void latency_figures_read_json(struct latency_figures *figures, struct span json);
