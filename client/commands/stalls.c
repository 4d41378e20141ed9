#include "client/cli/destination.h"
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/live.h"
#include "client/live/recipe.h"
#include "client/views/filters.h"
#include "client/views/preview.h"
#include "client/views/report/print.h"
#include "client/views/stalls/story.h"
#include "proto/base/json/write.h"
#include "proto/config/config.h"
#include "proto/query/recording/reader.h"
#include "proto/query/stream/members.h"
#include "proto/query/stream/resolve.h"

#include <inttypes.h>
#include <sys/param.h>

struct watch {
    struct table_style style;
    bool shows_each;
    bool shows_idle;
    struct selection selection;
    struct decoder *decoder;
    struct idle_judge judge;
    struct stall_story story;
    struct wait_summary summary;
    uint64_t n_hidden;
    struct destination output;
};

static void watch_done(struct watch *watch)
{
    destination_done(&watch->output);
    wait_summary_done(&watch->summary);
    stall_story_done(&watch->story);
    idle_judge_done(&watch->judge);
    selection_done(&watch->selection);
}

static int write_out(struct watch *watch, const char *text, size_t length, struct error *error)
{
    if (length == 0)
        return 0;
    if (!watch->output.path && destination_open(&watch->output, "-", error) < 0)
        return error_code(error);
    return destination_write_log(&watch->output, text, length, error);
}

static void take_stall(struct watch *watch, const struct stream_record *record, bool is_chosen,
                       struct buffer *text)
{
    struct allowance *allowance = decoder_allowance(watch->decoder);
    CLEANUP(table_done) struct table names = {0};
    struct stall stall = stall_read(record, &names, allowance);
    idle_add_stall(&watch->judge, record, &stall, allowance);
    if (!is_chosen || stall.duration < watch->story.threshold)
        return;
    wait_summary_add(&watch->summary, &stall);
    if (!watch->shows_each)
        return;
    if (!watch->shows_idle && idle_covers(&stall, watch->story.threshold)) {
        watch->n_hidden++;
    } else if (watch->style.json) {
        resolve_record(watch->decoder, record, text);
        buffer_append_char(text, '\n');
    } else {
        stall_story_tell(&watch->story, record, &stall, allowance, text);
    }
}

static int show(struct watch *watch, const struct stream_record *record, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    stall_story_observe(&watch->story, record);
    if (record->type == RECORD_SAMPLE)
        idle_add_sample(&watch->judge, record);
    if (record->type == RECORD_SAMPLE || record->type == RECORD_EVENT)
        return 0;
    bool is_chosen = selection_accepts_record(&watch->selection, record);
    if (record->type == RECORD_STALL && record->thread)
        take_stall(watch, record, is_chosen, &text);
    /* The reader reports a spent allowance. */
    if (!allowance_spend(decoder_allowance(watch->decoder), ACCOUNT_OUTPUT, (double)text.length))
        return 0;
    return selection_check(&watch->selection, error)
               ?: write_out(watch, text.data, text.length, error);
}

static int on_line(struct live *live, struct span line, struct error *error)
{
    struct watch *watch = live->user;
    struct stream_record record;
    int result = decoder_feed(watch->decoder, line, &record, error);
    if (result > 0)
        result = show(watch, &record, error);
    live->stop |= watch->output.reader_has_gone;
    return result;
}

static void print_summary(struct watch *watch, FILE *out)
{
    AUTO_BUFFER struct buffer json = {0};
    watch->style.out = out;
    if (!watch->style.json) {
        fputs(watch->output.path && watch->summary.count > 0 ? "\n" : "", out);
        report_print_waits(&watch->style, &watch->summary);
        return;
    }
    json_open(&json, NULL, '{');
    json_put_string(&json, "type", watch->shows_each ? "waits" : NULL);
    wait_summary_put(&json, &watch->summary, watch->style.limit);
    json_close(&json, '}');
    fprintf(out, "%s\n", buffer_string(&json));
}

static int finish(struct watch *watch, const struct quality *quality, struct error *error)
{
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return error_from_errno(error, errno, "cannot make the summary");
    wait_summary_finish(&watch->summary);
    print_summary(watch, out);
    fclose(out);
    if (allowance_check(watch->summary.keepsakes.allowance, error) < 0 ||
        write_out(watch, text, length, error) < 0)
        return error_code(error);
    if (watch->n_hidden > 0)
        terminal_say("%" PRIu64 " idle waits are in the summary only; --idle shows each",
                     watch->n_hidden);
    if (watch->summary.count == 0 && !filter_chooses(&watch->selection.filter))
        terminal_say("no wait was over the threshold");
    filters_explain(&watch->selection);
    terminal_quality(quality);
    return 0;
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
    if (filter_needs_times(&watch->selection.filter))
        return usage_error(error,
                           "--during, --from and --to choose from a recording; make one with "
                           "`record --stalls`, and give it to --replay");
    if (recipe_add_stalls(arguments, "over", config, error) < 0 ||
        add_timer(arguments, config, error) < 0)
        return USAGE_ERROR;
    tree_set_bool(tree_object(config, "stalls"), "partial", true);
    AUTO_DECODER struct decoder *decoder = decoder_new(DECODER_FORGET);
    decoder_show_frames(decoder, watch->selection.filter.frames);
    watch->decoder = decoder;
    watch->story.threshold = watch->story.threshold ?: STALL_OVER_DEFAULT;
    watch->summary.threshold = watch->story.threshold;
    struct live live = {.arguments = arguments,
                        .config = config,
                        .hooks = &hooks,
                        .user = watch,
                        .owns_stdout = watch->style.json && !isatty(STDOUT_FILENO)};
    int status = live_run(&live, error);
    struct error failure;
    if (live.started && finish(watch, &live.quality, status < 0 ? &failure : error) < 0 &&
        status >= 0)
        return error_code(error);
    return status;
}

/* A replay starts from the threshold of the run that recorded it, and cannot go below that. */
static int settle_threshold(const char *path, struct span session, uint64_t *threshold,
                            struct error *error)
{
    if (!span_member(span_member(session, "config"), "stalls").text)
        return error_set(error, ERROR_NOT_FOUND,
                         "%s was recorded without stalls; record it again with --stalls DUR", path);
    uint64_t recorded = members_stall_threshold(session);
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
    int result = preview_read(&watch->selection, &path, error)
                     ?: reader_open(path, DECODER_FORGET, terminal_say, &reader, error);
    if (result < 0)
        return result;
    watch->decoder = reader_decoder(reader);
    watch->selection.allowance = watch->summary.keepsakes.allowance = reader_allowance(reader);
    decoder_show_frames(watch->decoder, watch->selection.filter.frames);
    struct stream_record record;
    while ((result = reader_next(reader, &record, error)) > 0 && !watch->output.reader_has_gone) {
        if (record_is_plain_note(&record))
            terminal_note(record.json);
        if (record.type == RECORD_SESSION &&
            settle_threshold(path, record.json, &watch->story.threshold, error) < 0)
            return error_code(error);
        watch->summary.threshold = watch->story.threshold ?: STALL_OVER_DEFAULT;
        bool is_copied = record.type == RECORD_STALL && watch->style.json;
        if ((is_copied && reader_check_encoding(reader, &record, error) < 0) ||
            show(watch, &record, error) < 0)
            return error_code(error);
    }
    if (result < 0 || selection_settle(&watch->selection, reader_coverage(reader), error) < 0)
        return error_code(error);
    return finish(watch, reader_quality(reader), error) < 0
               ? reader_check(reader, error) ?: error_code(error)
               : EXIT_SUCCESS;
}

static int run(const struct arguments *arguments, struct error *error)
{
    CLEANUP(watch_done)
    struct watch watch = {.shows_each = !arguments_has(arguments, "summary"),
                          .shows_idle = arguments_has(arguments, "idle"),
                          .story.shows_stacks = arguments_has(arguments, "stacks")};
    struct filter filter;
    if (table_style_from_arguments(arguments, &watch.style, error) < 0 ||
        arguments_duration(arguments, "over", &watch.story.threshold, error) < 0 ||
        filter_from_arguments(arguments, watch.style.json, false, &filter, error) < 0 ||
        selection_init(&watch.selection, &filter, error) < 0)
        return USAGE_ERROR;
    return arguments_has(arguments, "replay") ? replay(arguments, &watch, error)
                                              : watch_live(arguments, &watch, error);
}

const struct command stalls_command = {
    .name = "stalls",
    .synopsis = "[--over DUR] [--summary] [--json] [OPTION...] TARGET | --replay FILE",
    .summary = "Explain each long wait: where, for whom, and what they were doing",
    .details = "TARGET is -- COMMAND ARG..., -p, --unit, --cgroup or -a. A stall is shown when it\n"
               "ends, or at the end of the run if its thread is still blocked. A summary follows,\n"
               "with the waits of each stack added up, and the idle ones last.\n",
    .examples = "kperfctl stalls --over 50ms -p 4312\n"
                "kperfctl stalls --summary -d 10s --unit postgresql\n"
                "kperfctl stalls --stacks --replay profile.kperf\n",
    .options = {(const struct option_spec[]){
                    {"over", 0, "DUR", "show each wait longer than DUR (default 20ms)"},
                    {"frequency", 'F', "HZ",
                     "sample wakers and hogs at HZ (default 1000; 0: never)"},
                    {"summary", 0, NULL, "print only the summary"},
                    {"json", 0, NULL, "print each stall, and then the summary, as a line of JSON"},
                    LIMIT_OPTION,
                    {"idle", 0, NULL, "also show each wait of a thread that has nothing to do"},
                    {"stacks", 0, NULL, "print the whole stacks"},
                    {"replay", 0, "FILE", "read a recording made with --stalls"},
                    {0}},
                stack_options, interval_options, window_options, target_options},
    .runs_command = true,
    .run = run,
};
