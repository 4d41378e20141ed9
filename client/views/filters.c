#include "client/views/filters.h"

#include "client/cli/terminal.h"
#include "proto/base/text.h"
#include "proto/query/input.h"

#include <sys/stat.h>

const struct option_spec stack_options[] = {
    {"process", 0, "NAME", "only the processes of this name"},
    {"thread", 0, "TID|NAME", "only this thread, or the threads of this name"},
    {"focus", 0, "REGEX", "only stacks that have a matching function"},
    {"ignore", 0, "REGEX", "only stacks that have no matching function"},
    {"frames", 0, "WHICH", "language (default for tables and the page), native or all"},
    {"no-inline", 0, NULL, "count an inlined call as its caller"},
    {0},
};

const struct option_spec time_options[] = {
    {"during", 0, "EVENT", "only what a thread did inside such an interval"},
    {"from", 0, "DUR", "only what happened from this long after the start"},
    {"to", 0, "DUR", "only what happened before this long after the start"},
    {0},
};

const struct option_spec sample_options[] = {
    {"pid", 'p', "PID", "only this process"},
    {"queue", 0, "LABEL|SERIAL", "only work done for this queue"},
    {"on-cpu", 0, NULL, "only samples of running threads"},
    {"off-cpu", 0, NULL, "only samples of waiting threads"},
    {"measure", 0, "NAME", "only samples that weigh this: time, events, ret or such, or a counter"},
    {0},
};

static int read_sample_options(const struct arguments *arguments, struct filter *filter,
                               struct error *error)
{
    uint64_t pid = 0;
    filter->pid = arguments_value(arguments, "pid");
    filter->queue = arguments_value(arguments, "queue");
    filter->measure = arguments_value(arguments, "measure");
    if (arguments_has(arguments, "on-cpu") && arguments_has(arguments, "off-cpu"))
        return usage_error(error, "give --on-cpu or --off-cpu, or neither for both");
    if (arguments_has(arguments, "on-cpu"))
        filter->state = FILTER_ON_CPU;
    if (arguments_has(arguments, "off-cpu"))
        filter->state = FILTER_OFF_CPU;
    return arguments_uint(arguments, "pid", 0, INT32_MAX, &pid, error);
}

int filter_from_arguments(const struct arguments *arguments, bool keeps_all_frames, bool samples,
                          struct filter *filter, struct error *error)
{
    int shown = keeps_all_frames ? FRAMES_ALL : FRAMES_LANGUAGE;
    *filter = (struct filter){
        .process = arguments_value(arguments, "process"),
        .thread = arguments_value(arguments, "thread"),
        .focus = arguments_value(arguments, "focus"),
        .ignore = arguments_value(arguments, "ignore"),
        .during = arguments_value(arguments, "during"),
        .frames.hides_inlined = arguments_has(arguments, "no-inline"),
    };
    if (arguments_choice(arguments, "frames", frames_shown_names, FRAMES_COUNT, &shown, error) <
            0 ||
        arguments_duration(arguments, "from", &filter->from, error) < 0 ||
        arguments_duration(arguments, "to", &filter->to, error) < 0 ||
        (samples && read_sample_options(arguments, filter, error) < 0))
        return USAGE_ERROR;
    filter->frames.shown = shown;
    if (arguments_has(arguments, "to") && filter->to <= filter->from)
        return usage_error(error, "--to must be later than --from; both count from the start");
    CLEANUP(selection_done) struct selection trial = {0};
    return selection_init(&trial, filter, error) < 0 ? usage_error(error, "--%s", error->message)
                                                     : 0;
}

/* The pass that prints says it all again. */
static void say_nothing(const char *format, ...)
{
}

int filters_read_intervals(struct selection *selection, const char *path, struct error *error)
{
    struct stat status;
    if (!selection->filter.during)
        return 0;
    if (text_equal(path, "-") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return usage_error(error, "--during reads the recording twice here; give it as a file");
    AUTO_INPUT struct input input = {.store.wants = {.events = true, .no_samples = true}};
    if (input_open(&input, path, &(struct filter){0}, say_nothing, error) < 0 ||
        input_read_all(&input, error) < 0)
        return error_code(error);
    during_find(&selection->during, &input.store.events);
    return 0;
}

void filters_print_warnings(const struct buffer *warnings)
{
    for (size_t at = 0; at < warnings->length; at += strlen(warnings->data + at) + 1)
        terminal_say("warning: %s", warnings->data + at);
}

void filters_explain(struct selection *selection)
{
    AUTO_BUFFER struct buffer warnings = {0};
    selection_explain(selection, &warnings);
    filters_print_warnings(&warnings);
}
