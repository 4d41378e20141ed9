#include "client/cli/destination.h"
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/live.h"
#include "client/live/recipe.h"
#include "client/views/input.h"
#include "client/views/stalls/story.h"
#include "proto/config/config.h"
#include "proto/query/recording/reader.h"

#include <inttypes.h>
#include <sys/param.h>

struct watch {
    struct stall_story story;
    enum frames_shown frames;
    struct decoder *decoder;
    struct destination output;
};

static int show(struct watch *watch, const struct decoder *decoder,
                const struct stream_record *record, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    stall_story_add(&watch->story, decoder, record, &text);
    /* The reader reports a spent allowance. */
    if (text.length == 0 ||
        !allowance_spend(decoder_allowance(decoder), ACCOUNT_OUTPUT, (double)text.length))
        return 0;
    if (!watch->output.path && destination_open(&watch->output, "-", error) < 0)
        return error_code(error);
    return destination_write_log(&watch->output, text.data, text.length, error);
}

static int on_line(struct live *live, struct span line, struct error *error)
{
    struct watch *watch = live->user;
    struct stream_record record;
    int result = decoder_feed(watch->decoder, line, &record, error);
    if (result > 0)
        result = show(watch, watch->decoder, &record, error);
    live->stop |= watch->output.reader_has_gone;
    return result;
}

static void print_closing(const struct watch *watch, const struct quality *quality)
{
    if (watch->story.n_hidden > 0)
        terminal_say("%" PRIu64 " sleeps and idle waits are hidden; --idle shows them",
                     watch->story.n_hidden);
    if (watch->story.n_over == 0)
        terminal_say("no wait was over the threshold");
    terminal_quality(quality);
}

static int add_timer(const struct arguments *arguments, json_object *config, struct error *error)
{
    uint64_t frequency = DEFAULT_FREQUENCY;
    if (arguments_uint(arguments, "frequency", 0, SECOND / TIMER_PERIOD_MIN, &frequency, error) < 0)
        return USAGE_ERROR;
    if (frequency > 0)
        recipe_add_stack_timer(config, frequency);
    return 0;
}

static int watch_live(const struct arguments *arguments, struct watch *watch, struct error *error)
{
    static const struct live_hooks hooks = {.on_line = on_line};
    AUTO_TREE json_object *config = json_object_new_object();
    if (recipe_add_stalls(arguments, "over", config, error) < 0 ||
        add_timer(arguments, config, error) < 0)
        return USAGE_ERROR;
    tree_set_bool(tree_object(config, "stalls"), "partial", true);
    AUTO_DECODER struct decoder *decoder = decoder_new(DECODER_FORGET);
    decoder_show_frames(decoder, watch->frames);
    watch->decoder = decoder;
    watch->story.threshold = watch->story.threshold ?: STALL_OVER_DEFAULT;
    struct live live = {.arguments = arguments, .config = config, .hooks = &hooks, .user = watch};
    int status = live_run(&live, error);
    if (live.started)
        print_closing(watch, &live.quality);
    return status;
}

/* A replay starts from the threshold of the run that recorded it, and cannot go below that. */
static int settle_threshold(const char *path, struct span session, uint64_t *threshold,
                            struct error *error)
{
    struct span text = span_member(span_member(session, "config"), "stalls");
    if (!text.text)
        return error_set(error, ERROR_NOT_FOUND,
                         "%s was recorded without stalls; record it again with --stalls DUR", path);
    AUTO_TREE json_object *stalls = NULL;
    uint64_t recorded = 0;
    if (tree_parse(text.text, text.length, TREE_STRICT, &stalls, error) < 0 ||
        tree_get_duration(stalls, "over", &recorded, error) < 0)
        return error_prefix(error, "the recording's configuration");
    if (*threshold > 0 && *threshold < recorded)
        terminal_say("note: %s holds only the waits over %s; record again to see shorter ones",
                     path, duration_format(recorded).text);
    *threshold = MAX(*threshold, recorded);
    return 0;
}

static int replay(const struct arguments *arguments, struct watch *watch, struct error *error)
{
    const char *path = arguments_value(arguments, "replay");
    if (target_is_given(arguments) || arguments_has(arguments, "frequency") ||
        arguments_has(arguments, "duration") || arguments_has(arguments, "wait") ||
        arguments_has(arguments, "buffer-size"))
        return usage_error(
            error, "--replay reads a file, so it takes no target, -F, -d, --wait or --buffer-size");
    AUTO_READER struct reader *reader = NULL;
    if (reader_open(path, DECODER_FORGET, terminal_say, &reader, error) < 0)
        return error_code(error);
    decoder_show_frames(reader_decoder(reader), watch->frames);
    struct stream_record record;
    int result;
    while ((result = reader_next(reader, &record, error)) > 0 && !watch->output.reader_has_gone) {
        if (record.type == RECORD_NOTE)
            terminal_note(record.json);
        if (record.type == RECORD_SESSION &&
            settle_threshold(path, record.json, &watch->story.threshold, error) < 0)
            return error_code(error);
        if (show(watch, reader_decoder(reader), &record, error) < 0)
            return error_code(error);
    }
    if (result < 0)
        return result;
    print_closing(watch, reader_quality(reader));
    return EXIT_SUCCESS;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct watch watch = {.story = {.shows_idle = arguments_has(arguments, "idle"),
                                    .shows_stacks = arguments_has(arguments, "stacks")}};
    if (arguments_duration(arguments, "over", &watch.story.threshold, error) < 0 ||
        frames_from_arguments(arguments, false, &watch.frames, error) < 0)
        return USAGE_ERROR;
    int status = arguments_has(arguments, "replay") ? replay(arguments, &watch, error)
                                                    : watch_live(arguments, &watch, error);
    destination_done(&watch.output);
    stall_story_done(&watch.story);
    return status;
}

const struct command stalls_command = {
    .name = "stalls",
    .synopsis = "[--over DUR] [OPTION...] TARGET | --replay FILE",
    .summary = "Explain each long wait: where, for whom, and what they were doing",
    .details = "TARGET is -- COMMAND ARG..., -p, --unit, --cgroup or -a. A stall is shown when it\n"
               "ends, or at the end of the run if its thread is still blocked.\n",
    .examples = "kperfctl stalls --over 50ms -p 4312\n"
                "kperfctl stalls --stacks --replay profile.kperf\n",
    .options = {(const struct option_spec[]){
                    {"over", 0, "DUR", "show each wait longer than DUR (default 20ms)"},
                    {"frequency", 'F', "HZ",
                     "sample wakers and hogs at HZ (default 1000; 0: never)"},
                    {"idle", 0, NULL, "also show plain sleeps and idle event-loop waits"},
                    {"stacks", 0, NULL, "print the whole stacks"},
                    {"replay", 0, "FILE", "read a recording made with --stalls"},
                    {0}},
                frames_options, target_options},
    .runs_command = true,
    .run = run,
};
