/* A session's configuration in typed form, with its limits and defaults. */
#pragma once

#include "proto/base/duration.h"
#include "proto/base/json/tree.h"
#include "proto/config/events/spec.h"
#include "proto/config/latency.h"
#include "proto/wire/model.h"

#define TIMER_PERIOD_MIN (20 * MICROSECOND)
#define PET_PERIOD_MIN MILLISECOND
#define PET_IDLE_RATE_DEFAULT 15
#define ACTION_COUNTERS_MAX 8

enum counter_scope {
    COUNTER_SCOPE_THREAD,
    COUNTER_SCOPE_CPU,
};

struct counter_config {
    const char *name;
    uint32_t type; /* these two are perf_event_attr's */
    uint64_t config;
};

struct action_config {
    uint32_t id; /* 0 if there is no such action */
    uint32_t samplers;
    uint32_t userdata;
    uint32_t pid; /* in the creator's namespace; 0 for any */
    uint32_t user_depth;
    uint32_t kernel_depth;
    enum defer defer;
    struct counter_config counters[ACTION_COUNTERS_MAX];
    size_t n_counters;
    enum counter_scope counter_scope;
};

struct timer_config {
    uint64_t period;
    uint32_t action;
};

struct pet_config {
    bool enabled;
    bool lightweight;
    uint32_t timer;
    uint32_t idle_rate;
};

struct lazy_config {
    uint64_t threshold;
    uint32_t action; /* 0 if it is off */
};

struct sampling_config {
    struct action_config actions[ACTIONS_MAX + 1]; /* by id */
    struct timer_config timers[TIMERS_MAX];
    size_t n_timers;
    uint32_t samplers; /* of all actions together */
    struct pet_config pet;
    struct lazy_config lazy_wait;
    struct lazy_config lazy_cpu;
};

#define TRACE_ENTRIES_MAX 64

enum event_use {
    USE_TRACE,
    USE_TRIGGER,
    USE_SAVE_ON, /* traced, and marked for the flight recorder */
};

struct event_entry {
    struct event_spec spec;
    enum event_use use;
    uint32_t index; /* in the list that named it; a packed filter's entries share one */
};

struct trigger_config {
    uint32_t action;
    uint32_t max_rate; /* samples in a second; 0 for no limit */
};

struct events_config {
    struct event_entry *entries;
    size_t n_entries;
    size_t entries_capacity;
    struct trigger_config triggers[TRIGGERS_MAX];
    size_t n_triggers;
    bool hears_programs;
    bool probes_everywhere; /* uprobes are set for all processes, not for the target's alone */
};

#define STALL_OVER_DEFAULT (20 * MILLISECOND)
#define STALL_OVER_MIN (10 * MICROSECOND)
#define RING_KEEP_DEFAULT (30 * SECOND)
#define RING_KEEP_MIN MILLISECOND
#define RING_HOLD_OFF_DEFAULT (10 * SECOND)
/* Unless it is given, "after" is this share of "keep", up to a limit. */
#define RING_AFTER_DIVISOR 4
#define RING_AFTER_DEFAULT_MAX SECOND
#define RING_SAVE_ON_MAX 32

struct ring_config {
    bool enabled;
    uint64_t keep;
    uint64_t after; /* how much of what follows a trigger is saved with it */
    uint64_t hold_off;
    bool saves_on_stall;
};

struct stalls_config {
    uint64_t threshold; /* 0 if stalls are not wanted */
    bool partial;       /* also those that begin before the session, or outlast it */
};

#define HISTORY_KEEP_DEFAULT (7 * DAY)
#define HISTORY_KEEP_MIN SECOND
#define HISTORY_BYTES_DEFAULT (1024 * MIB)
#define HISTORY_BYTES_MIN (16 * KIB)
#define HISTORY_BYTES_MAX (MIB * MIB)
#define LABELS_MAX 32
#define LABEL_BYTES_MAX 256

struct history_config {
    bool enabled;
    uint64_t keep;
    uint64_t max_bytes;
};

#define CONFIG_TEXT_MAX (64 * KIB)
#define CONFIG_NAME_MAX 128
#define TARGET_PIDS_MAX 128
#define STACK_BYTES_MIN (4 * KIB)
#define STACK_BYTES_DEFAULT (512 * KIB)
#define STACK_BYTES_MAX (8 * MIB)
#define BUFFER_BYTES_MIN (64 * KIB)
#define BUFFER_BYTES_DEFAULT (32 * MIB)
#define BUFFER_BYTES_MAX (1024 * MIB)

struct target_config {
    enum target_kind kind;
    uint32_t pids[TARGET_PIDS_MAX]; /* in the creator's namespace */
    size_t n_pids;
    const char *unit;
    const char *cgroup;
    bool descendants;
    bool from_exec;
};

struct config {
    json_object *tree; /* the values in force; it owns every string here */
    const char *name;
    struct target_config target;
    struct sampling_config sampling;
    struct events_config events;
    struct stalls_config stalls;
    struct latency_config latency;
    struct ring_config ring;
    struct history_config history;
    uint32_t stack_bytes;
    uint32_t buffer_bytes;
};

/* Puts the place of ENTRY in the configuration, and its name, before ERROR's message. */
int event_entry_blame(const struct event_entry *entry, struct error *error);
