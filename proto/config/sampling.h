/* The configuration's actions and timers. */
#pragma once

#include "proto/json/tree.h"
#include "proto/model.h"
#include "proto/util/duration.h"

#define TIMER_PERIOD_MIN (20 * MICROSECOND)

struct config;

struct action_config {
    uint32_t id; /* 0 if there is no such action */
    uint32_t samplers;
    uint32_t userdata;
    uint32_t pid; /* in the creator's namespace; 0 for any */
    uint32_t user_depth;
    uint32_t kernel_depth;
    enum defer defer;
};

struct timer_config {
    uint64_t period;
    uint32_t action;
};

struct sampling_config {
    struct action_config actions[ACTIONS_MAX + 1]; /* by id */
    struct timer_config timers[TIMERS_MAX];
    size_t n_timers;
    uint32_t samplers; /* of all actions together */
};

int sampling_config_parse(struct config *config, struct error *error);

/* Reads OBJECT's "action", which is absent, 0 for none, or the id of an action that exists. */
int sampling_config_get_action(const struct config *config, json_object *object, uint32_t *action,
                               struct error *error);
