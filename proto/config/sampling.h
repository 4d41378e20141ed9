/* The configuration's actions, timers, PET and lazy sampling. */
#pragma once

#include "proto/base/duration.h"
#include "proto/base/json/tree.h"
#include "proto/wire/model.h"

#define TIMER_PERIOD_MIN (20 * MICROSECOND)
#define PET_PERIOD_MIN MILLISECOND
#define PET_IDLE_RATE_DEFAULT 15
#define ACTION_COUNTERS_MAX 8

struct config;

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

int sampling_config_parse(struct config *config, struct error *error);

/* Reads OBJECT's "action", which is absent, 0 for none, or the id of an action that exists. */
int sampling_config_get_action(const struct config *config, json_object *object, uint32_t *action,
                               struct error *error);
