#include "client/views/filters.h"

#include "client/cli/terminal.h"

const struct option_spec stack_options[] = {
    {"process", 0, "NAME", "only the processes of this name"},
    {"thread", 0, "TID|NAME", "only this thread, or the threads of this name"},
    {"focus", 0, "REGEX", "only stacks that have a matching function"},
    {"ignore", 0, "REGEX", "only stacks that have no matching function"},
    {"frames", 0, "WHICH", "language (default for tables and the page), native or all"},
    {"no-inline", 0, NULL, "count an inlined call as its caller"},
    {0},
};

const struct option_spec interval_options[] = {
    {"during", 0, "EVENT", "only what a thread did inside such an interval"},
    {0},
};

const struct option_spec window_options[] = {
    {"from", 0, "TIME", "only from then: 90s from the start, -5m from the end, 15:38 or RFC 3339"},
    {"to", 0, "TIME", "only before then"},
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

static int read_moment(const struct arguments *arguments, const char *option, struct moment *moment,
                       struct error *error)
{
    return moment_parse(option, arguments_value(arguments, option + strlen("--")), moment, error);
}

int filter_read_window(const struct arguments *arguments, const char *from, const char *to,
                       struct filter *filter, struct error *error)
{
    struct moment start;
    struct moment end;
    if (read_moment(arguments, from, &start, error) < 0 ||
        read_moment(arguments, to, &end, error) < 0 ||
        filter_set_window(filter, start, end, error) < 0)
        return USAGE_ERROR;
    return 0;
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
        filter_read_window(arguments, "--from", "--to", filter, error) < 0 ||
        (samples && read_sample_options(arguments, filter, error) < 0))
        return USAGE_ERROR;
    filter->frames.shown = shown;
    CLEANUP(selection_done) struct selection trial = {0};
    return selection_init(&trial, filter, error) < 0 ? usage_error(error, "--%s", error->message)
                                                     : 0;
}

void filters_print_warnings(const struct buffer *warnings)
{
    FOREACH_MESSAGE (warning, warnings)
        terminal_say("warning: %s", warning);
}

void filters_explain(struct selection *selection)
{
    AUTO_BUFFER struct buffer warnings = {0};
    selection_explain(selection, &warnings);
    filters_print_warnings(&warnings);
}
