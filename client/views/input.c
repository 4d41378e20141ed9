#include "client/views/input.h"

#include "client/cli/terminal.h"

#include <inttypes.h>
#include <sys/param.h>

const struct option_spec filter_options[] = {
    {"pid", 'p', "PID", "only this process"},
    {"thread", 0, "TID|NAME", "only this thread, or the threads of this name"},
    {"queue", 0, "LABEL|SERIAL", "only work done for this queue"},
    {"from", 0, "DUR", "only what happened from this long after the start"},
    {"to", 0, "DUR", "only what happened before this long after the start"},
    {"on-cpu", 0, NULL, "only samples of running threads"},
    {"off-cpu", 0, NULL, "only samples of waiting threads"},
    {"measure", 0, "NAME", "only samples that weigh this: time, events, or a counter's name"},
    {0},
};

const struct option_spec frames_options[] = {
    {"frames", 0, "WHICH", "language (default for tables and the page), native or all"},
    {0},
};

int frames_from_arguments(const struct arguments *arguments, bool keeps_all,
                          enum frames_shown *shown, struct error *error)
{
    int index = keeps_all ? FRAMES_ALL : FRAMES_LANGUAGE;
    int result =
        arguments_choice(arguments, "frames", frames_shown_names, FRAMES_COUNT, &index, error);
    *shown = index;
    return result;
}

int filter_from_arguments(const struct arguments *arguments, bool keeps_all_frames,
                          struct filter *filter, struct error *error)
{
    *filter = (struct filter){
        .process = arguments_value(arguments, "pid"),
        .thread = arguments_value(arguments, "thread"),
        .queue = arguments_value(arguments, "queue"),
        .measure = arguments_value(arguments, "measure"),
    };
    uint64_t pid = 0;
    if (frames_from_arguments(arguments, keeps_all_frames, &filter->frames, error) < 0 ||
        arguments_uint(arguments, "pid", 0, INT32_MAX, &pid, error) < 0 ||
        arguments_duration(arguments, "from", &filter->from, error) < 0 ||
        arguments_duration(arguments, "to", &filter->to, error) < 0)
        return USAGE_ERROR;
    if (arguments_has(arguments, "to") && filter->to <= filter->from)
        return usage_error(error, "--to must be later than --from; both count from the start");
    if (arguments_has(arguments, "on-cpu") && arguments_has(arguments, "off-cpu"))
        return usage_error(error, "give --on-cpu or --off-cpu, or neither for both");
    if (arguments_has(arguments, "on-cpu"))
        filter->state = FILTER_ON_CPU;
    if (arguments_has(arguments, "off-cpu"))
        filter->state = FILTER_OFF_CPU;
    return 0;
}

const struct measure *input_one_measure(const struct input *input)
{
    const struct measure *chosen = profile_main_measure(&input->profile);
    TABLE_FOREACH (struct measure, other, &input->profile.measures)
        if (other != chosen && other->samples > 0)
            terminal_say("note: this shows %s; %" PRIu64 " samples weigh something else and are "
                         "left out (choose them with --measure %s)",
                         chosen->name, other->samples, other->name);
    return chosen;
}

void input_explain_no_samples(const struct input *input)
{
    const struct quality *quality = reader_quality(input->reader);
    struct span config = input_session_member(input, "config");
    const char *cause = ": the target hardly ran (--wall samples waiting threads too)";
    if (quality->stalls > 0)
        cause = "; `kperfctl stalls --replay` explains its stalls";
    else if (quality->events > 0)
        cause = "; `kperfctl dump` shows its events";
    else if (!quality->has_summary)
        cause = " before the cut";
    else if (!span_member(config, "timers").text)
        cause = ": it has no timer (-F adds one), and nothing else took a sample";
    terminal_say("%s has no samples%s", input->path, cause);
}

static void warn_of_empty_choice(const struct input *input)
{
    const struct filter *filter = &input->filter;
    const char *hint = "`kperfctl dump` shows each sample's time, thread and state";
    if (filter->queue && table_count(&input->profile.queues) == 0)
        hint = "this recording has no queues: record with --take ustack,kstack,dispatch";
    else if (filter->queue)
        hint = "`kperfctl report --by queue` lists the queues";
    else if (filter->thread)
        hint = "`kperfctl report --by thread` lists the threads";
    else if (filter->process)
        hint = "`kperfctl report --by process` lists the processes";
    else if (filter->measure)
        hint = "`kperfctl report` has a table for each measure";
    terminal_say("warning: no sample of %s passes the filter; %s", input->path, hint);
}

void input_print_quality(const struct input *input)
{
    const struct quality *quality = reader_quality(input->reader);
    if (quality->samples > 0 && input->profile.buckets.count == 0)
        warn_of_empty_choice(input);
    terminal_quality(quality);
}
