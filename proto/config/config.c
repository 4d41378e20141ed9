#include "proto/config/config.h"

#include "proto/base/text.h"
#include "proto/config/parse.h"

static const char *const config_keys[] = {
    "name",         "target",           "actions", "timers",  "pet",  "lazy",
    "trace",        "triggers",         "stalls",  "latency", "ring", "stack_bytes",
    "buffer_bytes", "probe_everywhere", "history", "labels",  NULL,
};

static const char *const live_keys[] = {"name", "actions", "trace", "triggers"};

static int parse_pids(struct target_config *target, json_object *pids, struct error *error)
{
    target->n_pids = json_object_array_length(pids);
    if (target->n_pids == 0 || target->n_pids > TARGET_PIDS_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "pids: give 1 to %d process ids",
                         TARGET_PIDS_MAX);
    for (size_t i = 0; i < target->n_pids; i++) {
        json_object *pid = json_object_array_get_idx(pids, i);
        int64_t number = json_object_get_int64(pid);
        if (!json_object_is_type(pid, json_type_int) || number < 1 || number > INT32_MAX)
            return error_set(error, ERROR_INVALID_CONFIG,
                             "pids[%zu]: %.40s is not a process id; use a positive number", i,
                             tree_text(pid));
        target->pids[i] = (uint32_t)number;
    }
    return 0;
}

static int parse_target(struct config *config, json_object *tree, struct error *error)
{
    static const char *const starts[] = {"now", "exec"};
    struct target_config *target = &config->target;
    json_object *pids = NULL;
    bool all = false;
    int from = 0;
    if (tree_check_keys(tree, TREE_KEYS("pids", "unit", "cgroup", "all", "descendants", "from"),
                        error) < 0 ||
        tree_get(tree, "pids", json_type_array, &pids, error) < 0 ||
        tree_get_string(tree, "unit", &target->unit, error) < 0 ||
        tree_get_string(tree, "cgroup", &target->cgroup, error) < 0 ||
        tree_get_bool(tree, "all", &all, error) < 0 ||
        tree_get_bool(tree, "descendants", &target->descendants, error) < 0 ||
        tree_get_choice(tree, "from", starts, ARRAY_LENGTH(starts), &from, error) < 0)
        return error_code(error);
    target->from_exec = from == 1;

    if (!!pids + !!target->unit + !!target->cgroup + all > 1)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "give only one of \"pids\", \"unit\", \"cgroup\" and \"all\"");
    if (!pids && (target->from_exec || !target->descendants))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "\"from\" and \"descendants\" apply to \"pids\" only; remove them");
    if (target->unit)
        target->kind = TARGET_UNIT;
    if (target->cgroup)
        target->kind = TARGET_CGROUP;
    if (all)
        target->kind = TARGET_ALL;
    if (pids)
        target->kind = TARGET_PIDS;
    return pids ? parse_pids(target, pids, error) : 0;
}

static int parse_sizes(struct config *config, struct error *error)
{
    if (tree_get_u32(config->tree, "stack_bytes", STACK_BYTES_MIN, STACK_BYTES_MAX,
                     &config->stack_bytes, error) < 0 ||
        tree_get_u32(config->tree, "buffer_bytes", BUFFER_BYTES_MIN, BUFFER_BYTES_MAX,
                     &config->buffer_bytes, error) < 0)
        return error_code(error);
    /* The kernel's ring is a power of two. */
    config->buffer_bytes = 1U << (32 - __builtin_clz(config->buffer_bytes - 1));
    tree_set_uint(config->tree, "stack_bytes", config->stack_bytes);
    tree_set_uint(config->tree, "buffer_bytes", config->buffer_bytes);
    return 0;
}

static int parse_name(struct config *config, struct error *error)
{
    if (tree_get_string(config->tree, "name", &config->name, error) < 0)
        return error_code(error);
    if (config->name && strlen(config->name) > CONFIG_NAME_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "name: use at most %d bytes",
                         CONFIG_NAME_MAX);
    return 0;
}

int config_new(json_object *tree, struct config **result, struct error *error)
{
    AUTO_CONFIG struct config *config = xcalloc(1, sizeof(*config));
    config->tree = tree ? tree_copy(tree) : json_object_new_object();
    config->target.descendants = true;
    config->stack_bytes = STACK_BYTES_DEFAULT;
    config->buffer_bytes = BUFFER_BYTES_DEFAULT;

    if (tree_check_keys(config->tree, config_keys, error) < 0 || parse_name(config, error) < 0 ||
        config_parse_section(config, config->tree, "target", parse_target, error) < 0 ||
        parse_sizes(config, error) < 0 || sampling_config_parse(config, error) < 0 ||
        events_config_parse(config, error) < 0 || stalls_config_parse(config, error) < 0 ||
        latency_config_parse(config->tree, &config->latency, error) < 0 ||
        ring_config_parse(config, error) < 0 || history_config_parse(config, error) < 0)
        return error_code(error);
    if (strlen(tree_text(config->tree)) > CONFIG_TEXT_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "a configuration may take at most %zu bytes",
                         CONFIG_TEXT_MAX);
    *result = TAKE(config);
    return 0;
}

int config_new_from_text(const char *text, size_t length, struct config **config,
                         struct error *error)
{
    AUTO_TREE json_object *tree = NULL;
    if (tree_parse(text, length, TREE_AS_SAVED, &tree, error) < 0)
        return error_code(error);
    return config_new(tree, config, error);
}

int config_new_changed(const struct config *base, json_object *changes, struct config **config,
                       struct error *error)
{
    if (tree_check_keys(changes, config_keys, error) < 0)
        return error_code(error);
    AUTO_TREE json_object *merged = tree_copy(base->tree);
    json_object_object_foreach (changes, key, value) {
        if (value)
            json_object_object_add(merged, key, json_object_get(value));
        else
            json_object_object_del(merged, key);
    }
    return config_new(merged, config, error);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    events_config_done(&config->events);
    json_object_put(config->tree);
    free(config);
}

bool config_key_equal(const struct config *left, const struct config *right, const char *key)
{
    return json_object_equal(json_object_object_get(left->tree, key),
                             json_object_object_get(right->tree, key));
}

const char *config_frozen_difference(const struct config *running, const struct config *wanted)
{
    for (const char *const *key = config_keys; *key; key++)
        if (text_find(*key, live_keys, ARRAY_LENGTH(live_keys)) < 0 &&
            !config_key_equal(running, wanted, *key))
            return *key;
    return NULL;
}
