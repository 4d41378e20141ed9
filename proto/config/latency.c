#include "proto/config/latency.h"

static const char *const latency_events_names[LATENCY_EVENTS_COUNT] = {
    [LATENCY_EVENTS_NONE] = "none",
    [LATENCY_EVENTS_MEASURED] = "measured",
    [LATENCY_EVENTS_ALL] = "all",
};

static int get_threshold(json_object *section, const char *key, uint64_t *threshold,
                         struct error *error)
{
    int result = tree_get_duration(section, key, threshold, error);
    if (result > 0 && *threshold == 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s: must be more than zero; leave it out for no threshold", key);
    return result;
}

static int parse_section(json_object *section, struct latency_config *latency, struct error *error)
{
    int events = LATENCY_EVENTS_NONE;
    if (tree_check_keys(
            section,
            TREE_KEYS("sched_threshold", "irq_threshold", "priority_min", "priority_max", "events"),
            error) < 0 ||
        get_threshold(section, "sched_threshold", &latency->sched_threshold, error) < 0 ||
        get_threshold(section, "irq_threshold", &latency->irq_threshold, error) < 0 ||
        tree_get_u32(section, "priority_min", 0, PRIORITY_MAX, &latency->priority_min, error) < 0 ||
        tree_get_u32(section, "priority_max", latency->priority_min, PRIORITY_MAX,
                     &latency->priority_max, error) < 0 ||
        tree_get_choice(section, "events", latency_events_names, LATENCY_EVENTS_COUNT, &events,
                        error) < 0)
        return error_code(error);
    latency->events = events;
    latency->enabled = true;
    return 0;
}

int latency_config_parse(json_object *tree, struct latency_config *latency, struct error *error)
{
    *latency = (struct latency_config){.priority_max = PRIORITY_MAX};
    json_object *section = NULL;
    int found = tree_get(tree, "latency", json_type_object, &section, error);
    if (found <= 0)
        return found;
    return parse_section(section, latency, error) < 0 ? error_prefix(error, "latency") : 0;
}

json_object *latency_config_to_tree(const struct latency_config *latency)
{
    json_object *section = json_object_new_object();
    if (latency->sched_threshold)
        tree_set_uint(section, "sched_threshold", latency->sched_threshold);
    if (latency->irq_threshold)
        tree_set_uint(section, "irq_threshold", latency->irq_threshold);
    tree_set_uint(section, "priority_min", latency->priority_min);
    tree_set_uint(section, "priority_max", latency->priority_max);
    tree_set_string(section, "events", latency_events_names[latency->events]);
    return section;
}
