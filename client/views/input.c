#include "client/views/input.h"

#include "client/cli/terminal.h"

#include <inttypes.h>

const struct measure *input_one_measure(const struct input *input)
{
    const struct measure *chosen = profile_main_measure(&input->store.profile);
    TABLE_FOREACH (struct measure, other, &input->store.profile.measures)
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
    if (input->selection.covered == 0 && input->selection.window.to > input->selection.window.from)
        cause = ": nothing was recorded in that time";
    else if (quality->stalls > 0)
        cause = "; `kperfctl report --by stall` adds up its stalls";
    else if (quality->events > 0)
        cause = "; `kperfctl report --by event` adds up its events";
    else if (!quality->has_summary)
        cause = " before the cut";
    else if (!span_member(config, "timers").text)
        cause = ": it has no timer (-F adds one), and nothing else took a sample";
    terminal_say("%s has no samples%s", input->path, cause);
}

void input_print_quality(struct input *input)
{
    filters_explain(&input->selection);
    terminal_quality(reader_quality(input->reader));
}
