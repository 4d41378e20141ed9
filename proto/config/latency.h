/* The configuration's "latency". */
#pragma once

#include "proto/base/json/tree.h"

/* The kernel's scale, on which lower runs first: 0 to 99 are real-time, and 120 is nice 0. */
#define PRIORITY_MAX 139

/* Which kernel events go into the stream. The figures need none of them there. */
enum latency_events {
    LATENCY_EVENTS_NONE,
    LATENCY_EVENTS_MEASURED, /* the target's wake-ups, switches and timers: enough for a replay */
    LATENCY_EVENTS_ALL,      /* and whatever else ran on any CPU, for the log */
    LATENCY_EVENTS_COUNT,
};

struct latency_config {
    bool enabled;
    uint64_t sched_threshold; /* for these two, 0 means that there is none */
    uint64_t irq_threshold;
    uint32_t priority_min;
    uint32_t priority_max;
    enum latency_events events;
};

/* Reads the key "latency" of TREE, a whole configuration. Without it, LATENCY gets the defaults. */
int latency_config_parse(json_object *tree, struct latency_config *latency, struct error *error);
/* The value of that key. */
json_object *latency_config_to_tree(const struct latency_config *latency);
