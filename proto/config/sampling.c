#include "proto/config/sampling.h"

#include "proto/config/config.h"
#include "proto/names.h"

#include <sys/param.h>

static int parse_samplers(json_object *tree, uint32_t *samplers, struct error *error)
{
    json_object *list = NULL;
    int found = tree_get(tree, "samplers", json_type_array, &list, error);
    for (size_t i = 0; found > 0 && i < json_object_array_length(list); i++) {
        int sampler = 0;
        if (tree_as_choice(json_object_array_get_idx(list, i), sampler_names, SAMPLER_COUNT,
                           &sampler, error) < 0)
            return error_prefix(error, "samplers[%zu]", i);
        *samplers |= SAMPLER_BIT(sampler);
    }
    return found;
}

static uint32_t first_free_id(const struct sampling_config *sampling)
{
    uint32_t id = 1;
    while (id < ACTIONS_MAX && sampling->actions[id].id != 0)
        id++;
    return id;
}

static int parse_action(struct config *config, json_object *tree, struct error *error)
{
    struct action_config action = {
        .id = first_free_id(&config->sampling),
        .user_depth = USER_DEPTH_DEFAULT,
        .kernel_depth = KERNEL_DEPTH_MAX,
    };
    int defer = DEFER_AUTO;
    if (tree_check_keys(tree,
                        TREE_KEYS("id", "samplers", "userdata", "pid", "udepth", "kdepth", "defer"),
                        error) < 0 ||
        tree_get_u32(tree, "id", 1, ACTIONS_MAX, &action.id, error) < 0 ||
        parse_samplers(tree, &action.samplers, error) < 0 ||
        tree_get_u32(tree, "userdata", 0, UINT32_MAX, &action.userdata, error) < 0 ||
        tree_get_u32(tree, "pid", 1, INT32_MAX, &action.pid, error) < 0 ||
        tree_get_u32(tree, "udepth", USER_DEPTH_MIN, USER_DEPTH_MAX, &action.user_depth, error) <
            0 ||
        tree_get_u32(tree, "kdepth", 1, KERNEL_DEPTH_MAX, &action.kernel_depth, error) < 0 ||
        tree_get_choice(tree, "defer", defer_names, DEFER_COUNT, &defer, error) < 0)
        return error_code(error);
    if (config->sampling.actions[action.id].id != 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "id: action %u is defined twice; give each action its own id", action.id);

    action.defer = defer;
    config->sampling.actions[action.id] = action;
    config->sampling.samplers |= action.samplers;
    tree_set_uint(tree, "id", action.id);
    tree_set_uint(tree, "udepth", action.user_depth);
    tree_set_uint(tree, "kdepth", action.kernel_depth);
    return 0;
}

int sampling_config_get_action(const struct config *config, json_object *object, uint32_t *action,
                               struct error *error)
{
    if (tree_get_u32(object, "action", 0, ACTIONS_MAX, action, error) < 0)
        return error_code(error);
    if (config->sampling.actions[*action].id != *action)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "action: there is no action %u; add one with that id to \"actions\"",
                         *action);
    return 0;
}

static int parse_timer(struct config *config, json_object *tree, struct error *error)
{
    struct timer_config *timer = &config->sampling.timers[config->sampling.n_timers++];
    timer->period = MILLISECOND;
    if (tree_check_keys(tree, TREE_KEYS("period", "action"), error) < 0 ||
        tree_get_duration(tree, "period", &timer->period, error) < 0 ||
        sampling_config_get_action(config, tree, &timer->action, error) < 0)
        return error_code(error);
    timer->period = MAX(timer->period, TIMER_PERIOD_MIN);
    tree_set_uint(tree, "period", timer->period);
    return 0;
}

int sampling_config_parse(struct config *config, struct error *error)
{
    if (config_parse_list(config, "actions", ACTIONS_MAX, parse_action, error) < 0)
        return error_code(error);
    return config_parse_list(config, "timers", TIMERS_MAX, parse_timer, error);
}
