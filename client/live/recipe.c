#include "client/live/recipe.h"

#include "client/cli/terminal.h"
#include "proto/base/text.h"
#include "proto/config/config.h"
#include "proto/config/events/condition.h"

const struct option_spec recipe_options[] = {
    {"frequency", 'F', "HZ", "samples per second (default 1000)"},
    {"wall", 0, NULL, "sample every thread, running or not"},
    {"take", 0, "SAMPLER,...", "what each sample holds (default ustack,kstack)"},
    {"depth", 0, "N", "keep at most N user frames (default 4096)"},
    {"defer", 0, NULL, "in a syscall, take the user stack once, as it returns"},
    {"on", 0, "EVENT", "take a sample each time EVENT happens", true},
    {"weight", 0, "FIELD", "weigh each sample of --on by arg0 to arg3, ret or dur"},
    {"max-rate", 0, "HZ", "take at most HZ samples a second for each --on"},
    {"trace", 0, "EVENT", "record each EVENT", true},
    {"stalls", 0, "DUR", "record each wait longer than DUR"},
    {"config", 0, "FILE", "start from this JSON configuration"},
    {0},
};

const struct option_spec probe_options[] = {
    {"probe-everywhere", 0, NULL,
     "set probes for all processes, which slows others that use the file"},
    {0},
};

static int read_config(const struct arguments *arguments, json_object **config, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    if (arguments_file(arguments, "config", MIB, &text, error) < 0)
        return error_code(error);
    AUTO_CONFIG struct config *checked = NULL;
    if (config_new_from_text(buffer_string(&text), text.length, &checked, error) < 0)
        return error_prefix(error, "%s", arguments_value(arguments, "config"));
    *config = json_object_get(checked->tree);
    return 0;
}

static json_object *append_object(json_object *config, const char *key)
{
    json_object *item = json_object_new_object();
    json_object_array_add(tree_array(config, key), item);
    return item;
}

static uint64_t unused_action_id(json_object *config)
{
    json_object *actions = tree_array(config, "actions");
    uint64_t used = 1;
    for (size_t i = 0; i < json_object_array_length(actions); i++)
        used |= UINT64_C(1) << json_object_get_int(
                    json_object_object_get(json_object_array_get_idx(actions, i), "id"));
    return __builtin_ctzll(~used);
}

static json_object *append_action(json_object *config, uint64_t id)
{
    json_object *action = append_object(config, "actions");
    tree_set_uint(action, "id", id);
    return action;
}

static void append_timer(json_object *config, uint64_t frequency, uint64_t action)
{
    json_object *timer = append_object(config, "timers");
    tree_set_uint(timer, "period", SECOND / frequency);
    tree_set_uint(timer, "action", action);
}

void recipe_add_stack_timer(json_object *config, uint64_t frequency)
{
    uint64_t id = unused_action_id(config);
    json_object_array_add(tree_array(append_action(config, id), "samplers"),
                          json_object_new_string("ustack"));
    append_timer(config, frequency, id);
}

/* Applies --take, --depth and --defer. */
static int shape_action(const struct arguments *arguments, json_object *action, struct error *error)
{
    uint64_t depth = 0;
    if (arguments_uint(arguments, "depth", USER_DEPTH_MIN, USER_DEPTH_MAX, &depth, error) < 0)
        return USAGE_ERROR;
    if (depth > 0)
        tree_set_uint(action, "udepth", depth);
    if (arguments_has(arguments, "defer"))
        tree_set_string(action, "defer", "always");
    AUTO_FREE char *list = xstrdup(arguments_value(arguments, "take") ?: "ustack,kstack");
    bool takes_user_stack = false;
    bool takes_queue = false;
    for (char *rest = list, *name; (name = strsep(&rest, ","));) {
        json_object_array_add(tree_array(action, "samplers"), json_object_new_string(name));
        takes_user_stack |= text_equal(name, "ustack");
        takes_queue |= text_equal(name, "dispatch");
    }
    if (depth > 0 && !takes_user_stack)
        return usage_error(error, "--depth applies to user stacks; add ustack to --take");
    if (arguments_has(arguments, "defer") && !takes_user_stack && !takes_queue)
        return usage_error(error, "--defer applies to ustack and dispatch; add one to --take");
    return 0;
}

static int add_timer(const struct arguments *arguments, json_object *config, uint64_t frequency,
                     uint64_t action, struct error *error)
{
    bool wall = arguments_has(arguments, "wall");
    uint64_t highest = SECOND / (wall ? MILLISECOND : TIMER_PERIOD_MIN);
    if (arguments_uint(arguments, "frequency", 1, highest, &frequency, error) < 0)
        return usage_error(error, "%s%s", error->message, wall ? ", the range for --wall" : "");
    if (json_object_array_length(tree_array(config, "timers")) > 0)
        terminal_say("note: %s adds a timer to those of --config, and views add up the time of all",
                     wall ? "--wall" : "-F");
    if (wall)
        tree_set_uint(tree_object(config, "pet"), "timer",
                      json_object_array_length(tree_array(config, "timers")));
    append_timer(config, frequency, action);
    return 0;
}

static int check_weight(const struct arguments *arguments, struct error *error)
{
    int field = 0;
    int result =
        arguments_choice(arguments, "weight", condition_field_names, FIELD_COUNT, &field, error);
    if (result > 0 && !arguments_has(arguments, "on"))
        return usage_error(error, "--weight weighs the samples of --on; add that, or remove it");
    return result;
}

static void add_events(const struct arguments *arguments, json_object *config, uint64_t action)
{
    ARRAY_FOREACH (option, arguments->options, arguments->n_options) {
        if (text_equal(option->spec->name, "trace"))
            json_object_array_add(tree_array(config, "trace"),
                                  json_object_new_string(option->value));
        if (text_equal(option->spec->name, "on")) {
            json_object *trigger = append_object(config, "triggers");
            tree_set_string(trigger, "on", option->value);
            tree_set_uint(trigger, "action", action);
            if (arguments_has(arguments, "weight"))
                tree_set_string(trigger, "weight", arguments_value(arguments, "weight"));
        }
    }
}

static size_t length_of(json_object *parent, const char *key)
{
    return tree_length(json_object_object_get(parent, key));
}

/* It holds for the triggers of --config too, so that the quality line's advice always works. */
static int limit_triggers(const struct arguments *arguments, json_object *config,
                          struct error *error)
{
    uint64_t rate = 0;
    int result = arguments_uint(arguments, "max-rate", 1, UINT32_MAX, &rate, error);
    if (result <= 0)
        return result;
    if (length_of(config, "triggers") == 0)
        return usage_error(error, "--max-rate limits the samples of --on; add that, or remove it");
    for (size_t i = 0; i < length_of(config, "triggers"); i++)
        tree_set_uint(json_object_array_get_idx(tree_array(config, "triggers"), i), "max_rate",
                      rate);
    return 0;
}

int recipe_apply_buffer_size(const struct arguments *arguments, json_object *config,
                             struct error *error)
{
    uint64_t size = 0;
    int result =
        arguments_size(arguments, "buffer-size", BUFFER_BYTES_MIN, BUFFER_BYTES_MAX, &size, error);
    if (result > 0)
        tree_set_uint(config, "buffer_bytes", size);
    return result;
}

static bool has_events(json_object *config)
{
    json_object *ring = json_object_object_get(config, "ring");
    for (size_t i = 0; i < length_of(ring, "save_on"); i++)
        if (!text_equal(
                json_object_get_string(json_object_array_get_idx(tree_array(ring, "save_on"), i)),
                "stall"))
            return true;
    return length_of(config, "trace") > 0 || length_of(config, "triggers") > 0;
}

int recipe_apply_probe_options(const struct arguments *arguments, json_object *config,
                               struct error *error)
{
    if (!arguments_has(arguments, "probe-everywhere"))
        return 0;
    if (!has_events(config))
        return usage_error(
            error,
            "--probe-everywhere applies to probes; add one with --on or --trace, or remove it");
    tree_set_bool(config, "probe_everywhere", true);
    return 0;
}

int recipe_add_stalls(const struct arguments *arguments, const char *option, json_object *config,
                      struct error *error)
{
    uint64_t threshold = STALL_OVER_DEFAULT;
    if (arguments_duration(arguments, option, &threshold, error) < 0)
        return USAGE_ERROR;
    if (threshold < STALL_OVER_MIN)
        return usage_error(error, "--%s: use at least %s", option,
                           duration_format(STALL_OVER_MIN).text);
    tree_set_uint(tree_object(config, "stalls"), "over", threshold);
    return 0;
}

static bool has_any(const struct arguments *arguments, const char *const *names)
{
    while (*names && !arguments_has(arguments, *names))
        names++;
    return *names != NULL;
}

int recipe_build(const struct arguments *arguments, json_object **config, struct error *error)
{
    return recipe_build_at(arguments, DEFAULT_FREQUENCY, config, error);
}

int recipe_build_at(const struct arguments *arguments, uint64_t frequency, json_object **config,
                    struct error *error)
{
    if (!arguments_has(arguments, "config"))
        *config = json_object_new_object();
    else if (read_config(arguments, config, error) < 0)
        return error_code(error);

    bool has_timer = has_any(arguments, TREE_KEYS("frequency", "wall")) ||
                     !has_any(arguments, TREE_KEYS("on", "trace", "stalls", "config"));
    uint64_t id = 0;
    if (has_timer || arguments_has(arguments, "on")) {
        id = unused_action_id(*config);
        if (shape_action(arguments, append_action(*config, id), error) < 0)
            return USAGE_ERROR;
    } else if (has_any(arguments, TREE_KEYS("take", "depth", "defer"))) {
        return usage_error(error, "--take, --depth and --defer shape the samples of -F, --wall and "
                                  "--on; add one of those, or remove them");
    }
    if (has_timer && add_timer(arguments, *config, frequency, id, error) < 0)
        return USAGE_ERROR;
    if (check_weight(arguments, error) < 0)
        return USAGE_ERROR;
    add_events(arguments, *config, id);
    if (limit_triggers(arguments, *config, error) < 0)
        return USAGE_ERROR;
    return arguments_has(arguments, "stalls")
               ? recipe_add_stalls(arguments, "stalls", *config, error)
               : 0;
}
