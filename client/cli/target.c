#include "client/cli/target.h"

#include "proto/base/text.h"

const struct option_spec target_options[] = {
    {"pid", 'p', "PID[,PID...]", "watch these running processes and their descendants", true},
    {"unit", 0, "NAME", "watch a systemd unit"},
    {"cgroup", 0, "PATH", "watch a cgroup"},
    {"all", 'a', NULL, "watch the whole machine"},
    {"duration", 'd', "DUR", "stop after DUR, such as 10s; a command is then sent SIGTERM"},
    {"wait", 0, NULL, "after a command exits, go on until its descendants have too"},
    {"buffer-size", 0, "SIZE", "of the kernel's buffer for records (default 32M)"},
    {0},
};

static int count_targets(const struct arguments *arguments)
{
    return arguments_has(arguments, "pid") + arguments_has(arguments, "unit") +
           arguments_has(arguments, "cgroup") + arguments_has(arguments, "all") +
           (arguments->command != NULL);
}

bool target_is_given(const struct arguments *arguments)
{
    return count_targets(arguments) > 0;
}

static int add_pids(json_object *target, const char *list, struct error *error)
{
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        uint64_t pid = 0;
        if (text_parse_uint(word, INT32_MAX, &pid) < 0 || pid == 0)
            return usage_error(error, "-p: \"%s\" is not a process id; write -p 4312,4313", word);
        json_object_array_add(tree_array(target, "pids"), json_object_new_uint64(pid));
    }
    return 0;
}

static json_object *replace_target(json_object *config)
{
    json_object_object_del(config, "target");
    return tree_object(config, "target");
}

int target_apply(const struct arguments *arguments, json_object *config, struct error *error)
{
    if (count_targets(arguments) > 1)
        return usage_error(error, "give one target: -- COMMAND, -p, --unit, --cgroup or -a");
    if (!target_is_given(arguments) && !json_object_object_get(config, "target"))
        return usage_error(error, "say what to watch: -- COMMAND, -p PID, --unit, --cgroup or -a");
    if (arguments_has(arguments, "wait") && !arguments->command)
        return usage_error(error, "--wait applies to -- COMMAND only; remove it");
    if (!target_is_given(arguments))
        return 0;

    json_object *target = replace_target(config);
    ARRAY_FOREACH (option, arguments->options, arguments->n_options) {
        const char *name = option->spec->name;
        if (text_equal(name, "pid") && add_pids(target, option->value, error) < 0)
            return USAGE_ERROR;
        if (text_equal(name, "unit") || text_equal(name, "cgroup"))
            tree_set_string(target, name, option->value);
        if (text_equal(name, "all"))
            tree_set_bool(target, name, true);
    }
    return 0;
}

void target_set_launched(json_object *config, pid_t pid)
{
    json_object *target = replace_target(config);
    json_object_array_add(tree_array(target, "pids"), json_object_new_int(pid));
    tree_set_string(target, "from", "exec");
}
