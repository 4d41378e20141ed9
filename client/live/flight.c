#include "client/live/flight.h"

#include "client/cli/terminal.h"
#include "client/live/live.h"
#include "proto/base/text.h"

#include <inttypes.h>

const struct option_spec flight_options[] = {
    {"ring", 0, "DUR", "keep only the last DUR, in memory, until it is saved"},
    {"save-on", 0, "EVENT|stall", "with --ring: write a recording each time this happens", true},
    {"hold-off", 0, "DUR", "with --save-on: skip triggers for DUR after each (default 10s)"},
    {0},
};

bool flight_has_triggers(json_object *config)
{
    json_object *list = json_object_object_get(json_object_object_get(config, "ring"), "save_on");
    return list && json_object_array_length(list) > 0;
}

static void add_trigger(json_object *config, const char *trigger)
{
    json_object_array_add(tree_array(tree_object(config, "ring"), "save_on"),
                          json_object_new_string(trigger));
    if (text_equal(trigger, "stall"))
        tree_object(config, "stalls");
}

int flight_apply(const struct arguments *arguments, json_object *config, struct error *error)
{
    uint64_t duration = 0;
    if (arguments_duration(arguments, "ring", &duration, error) < 0)
        return USAGE_ERROR;
    if (arguments_has(arguments, "ring"))
        tree_set_uint(tree_object(config, "ring"), "keep", duration);
    if (arguments_has(arguments, "save-on") && !json_object_object_get(config, "ring"))
        return usage_error(error, "--save-on needs --ring DUR, which says how much to save");
    ARRAY_FOREACH (option, arguments->options, arguments->n_options)
        if (text_equal(option->spec->name, "save-on"))
            add_trigger(config, option->value);

    if (!arguments_has(arguments, "hold-off"))
        return 0;
    if (!flight_has_triggers(config))
        return usage_error(error, "--hold-off applies to --save-on only; add that, or remove it");
    if (arguments_duration(arguments, "hold-off", &duration, error) < 0)
        return USAGE_ERROR;
    tree_set_uint(tree_object(config, "ring"), "hold_off", duration);
    return 0;
}

static int on_line(struct live *live, struct span line, struct error *error)
{
    saver_add(live->user, line);
    return 0;
}

static int on_tick(struct live *live, struct error *error)
{
    struct saver *saver = live->user;
    terminal_progress("session %s is keeping the recent past, %" PRIu64 " s: %" PRIu64 " saved",
                      live->session, (clock_now() - live->started) / SECOND, saver->n_saved);
    if (!flight_has_triggers(live->config))
        return 0;
    int result = saver_save(saver, live->client, live->session, true, error);
    return result == -ERROR_BUSY ? 0 : result;
}

static int on_stopped(struct live *live, struct error *error)
{
    struct saver *saver = live->user;
    int result;
    do
        result = saver_save(saver, live->client, live->session, true, error);
    while (result > 0);
    if (result < 0)
        return result;
    if (saver->n_skipped > 0)
        terminal_say("%" PRIu64 " more triggers came too soon after another to get a file; see "
                     "--hold-off",
                     saver->n_skipped);
    if (saver->n_saved > 0)
        return 0;
    if (flight_has_triggers(live->config))
        terminal_say("nothing triggered a save, so this is the end of the run");
    return saver_save(saver, live->client, live->session, false, error);
}

int flight_run(const struct arguments *arguments, json_object *config, struct saver *saver,
               bool owns_stdout, struct error *error)
{
    static const struct live_hooks hooks = {
        .on_line = on_line, .on_tick = on_tick, .on_stopped = on_stopped};
    struct live live = {.arguments = arguments,
                        .config = config,
                        .hooks = &hooks,
                        .user = saver,
                        .unsubscribed = true,
                        .owns_stdout = owns_stdout};
    return live_run(&live, error);
}
