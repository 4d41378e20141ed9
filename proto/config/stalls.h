/* The configuration's stalls, latency and flight recorder. */
#pragma once

#include "proto/base/duration.h"
#include "proto/base/json/tree.h"
#include "proto/config/latency.h"

#define STALL_OVER_DEFAULT (20 * MILLISECOND)
#define STALL_OVER_MIN (10 * MICROSECOND)
#define RING_KEEP_DEFAULT (30 * SECOND)
#define RING_KEEP_MIN MILLISECOND
#define RING_HOLD_OFF_DEFAULT (10 * SECOND)
/* Unless it is given, "after" is this share of "keep", up to a limit. */
#define RING_AFTER_DIVISOR 4
#define RING_AFTER_DEFAULT_MAX SECOND
#define RING_SAVE_ON_MAX 32

struct config;

struct ring_config {
    uint64_t keep;
    uint64_t after; /* how much of what follows a trigger is saved with it */
    uint64_t hold_off;
    bool saves_on_stall;
};

struct waiting_config {
    uint64_t stall_threshold; /* 0 if stalls are not wanted */
    bool partial_stalls;      /* also those that begin before the session, or outlast it */
    struct latency_config latency;
    bool has_ring;
    struct ring_config ring;
};

int waiting_config_parse(struct config *config, struct error *error);
