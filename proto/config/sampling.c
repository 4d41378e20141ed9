/* The configuration's actions, timers, PET and lazy sampling. */
#include "proto/config/parse.h"

#include "proto/base/text.h"
#include "proto/config/events/counter.h"
#include "proto/wire/names.h"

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

static int parse_counter(struct action_config *action, json_object *item, struct error *error)
{
    if (!json_object_is_type(item, json_type_string))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "give the name of a perf event, such as \"page-faults\"");
    struct counter_config counter = {.name = json_object_get_string(item)};
    if (counter_parse(counter.name, &counter.type, &counter.config, error) < 0)
        return error_code(error);
    ARRAY_FOREACH (other, action->counters, action->n_counters)
        if (text_equal(other->name, counter.name))
            return error_set(error, ERROR_INVALID_CONFIG, "%s is listed twice; remove one",
                             counter.name);
    action->counters[action->n_counters++] = counter;
    return 0;
}

static json_object *add_default_counters(json_object *tree)
{
    static const char *const names[] = {"task-clock", "page-faults", "context-switches"};
    json_object *list = tree_array(tree, "counters");
    ARRAY_FOREACH (name, names, ARRAY_LENGTH(names))
        json_object_array_add(list, json_object_new_string(*name));
    return list;
}

static int parse_counters(struct action_config *action, json_object *tree, struct error *error)
{
    static const char *const scopes[] = {
        [COUNTER_SCOPE_THREAD] = "thread", [COUNTER_SCOPE_CPU] = "cpu"};
    json_object *list = NULL;
    int scope = COUNTER_SCOPE_THREAD;
    if (tree_get(tree, "counters", json_type_array, &list, error) < 0 ||
        tree_get_choice(tree, "counter_scope", scopes, ARRAY_LENGTH(scopes), &scope, error) < 0)
        return error_code(error);
    action->counter_scope = scope;
    if (!(action->samplers & SAMPLER_BIT(SAMPLER_COUNTERS))) {
        if (scope == COUNTER_SCOPE_THREAD && (!list || json_object_array_length(list) == 0))
            return 0;
        return error_set(error, ERROR_INVALID_CONFIG,
                         "counters: the action does not take them; add \"counters\" to its "
                         "\"samplers\"");
    }

    list = list ?: add_default_counters(tree);
    size_t length = json_object_array_length(list);
    if (length == 0 || length > ACTION_COUNTERS_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "counters: name 1 to %d perf events",
                         ACTION_COUNTERS_MAX);
    for (size_t i = 0; i < length; i++)
        if (parse_counter(action, json_object_array_get_idx(list, i), error) < 0)
            return error_prefix(error, "counters[%zu]", i);
    return 0;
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
                        TREE_KEYS("id", "samplers", "userdata", "pid", "udepth", "kdepth", "defer",
                                  "counters", "counter_scope"),
                        error) < 0 ||
        tree_get_u32(tree, "id", 1, ACTIONS_MAX, &action.id, error) < 0 ||
        parse_samplers(tree, &action.samplers, error) < 0 ||
        tree_get_u32(tree, "userdata", 0, UINT32_MAX, &action.userdata, error) < 0 ||
        tree_get_u32(tree, "pid", 1, INT32_MAX, &action.pid, error) < 0 ||
        tree_get_u32(tree, "udepth", USER_DEPTH_MIN, USER_DEPTH_MAX, &action.user_depth, error) <
            0 ||
        tree_get_u32(tree, "kdepth", 1, KERNEL_DEPTH_MAX, &action.kernel_depth, error) < 0 ||
        tree_get_choice(tree, "defer", defer_names, DEFER_COUNT, &defer, error) < 0 ||
        parse_counters(&action, tree, error) < 0)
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

static int parse_pet(struct config *config, json_object *tree, struct error *error)
{
    struct pet_config *pet = &config->sampling.pet;
    *pet = (struct pet_config){.enabled = true, .idle_rate = PET_IDLE_RATE_DEFAULT};
    if (tree_check_keys(tree, TREE_KEYS("timer", "lightweight", "idle_rate"), error) < 0 ||
        tree_get_u32(tree, "timer", 0, TIMERS_MAX - 1, &pet->timer, error) < 0 ||
        tree_get_bool(tree, "lightweight", &pet->lightweight, error) < 0 ||
        tree_get_u32(tree, "idle_rate", 1, UINT32_MAX, &pet->idle_rate, error) < 0)
        return error_code(error);
    if (pet->timer >= config->sampling.n_timers)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "timer: there is no timer %u; add it to \"timers\", which count from 0",
                         pet->timer);

    struct timer_config *timer = &config->sampling.timers[pet->timer];
    timer->period = MAX(timer->period, PET_PERIOD_MIN);
    tree_set_uint(json_object_array_get_idx(tree_array(config->tree, "timers"), pet->timer),
                  "period", timer->period);
    tree_set_uint(tree, "timer", pet->timer);
    tree_set_uint(tree, "idle_rate", pet->idle_rate);
    return 0;
}

static int parse_lazy_trigger(struct config *config, json_object *tree, struct lazy_config *lazy,
                              struct error *error)
{
    if (tree_check_keys(tree, TREE_KEYS("threshold", "action"), error) < 0 ||
        tree_get_duration(tree, "threshold", &lazy->threshold, error) < 0 ||
        sampling_config_get_action(config, tree, &lazy->action, error) < 0)
        return error_code(error);
    if (lazy->action != 0 && !json_object_object_get(tree, "threshold"))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "threshold: it is missing; give a duration, such as \"10ms\"");
    return 0;
}

static int parse_lazy_wait(struct config *config, json_object *tree, struct error *error)
{
    return parse_lazy_trigger(config, tree, &config->sampling.lazy_wait, error);
}

static int parse_lazy_cpu(struct config *config, json_object *tree, struct error *error)
{
    return parse_lazy_trigger(config, tree, &config->sampling.lazy_cpu, error);
}

static int parse_lazy(struct config *config, json_object *tree, struct error *error)
{
    if (tree_check_keys(tree, TREE_KEYS("wait", "cpu"), error) < 0 ||
        config_parse_section(config, tree, "wait", parse_lazy_wait, error) < 0)
        return error_code(error);
    return config_parse_section(config, tree, "cpu", parse_lazy_cpu, error);
}

int sampling_config_parse(struct config *config, struct error *error)
{
    if (config_parse_list(config, "actions", ACTIONS_MAX, parse_action, error) < 0 ||
        config_parse_list(config, "timers", TIMERS_MAX, parse_timer, error) < 0 ||
        config_parse_section(config, config->tree, "pet", parse_pet, error) < 0)
        return error_code(error);
    return config_parse_section(config, config->tree, "lazy", parse_lazy, error);
}
