#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/saver.h"
#include "client/views/filters.h"
#include "proto/query/recording/coverage.h"

#include <sys/param.h>

/* A time of day is looked for at least this far back. The daemon says if it has no such data. */
#define SEARCHED_MIN (12 * HOUR)

struct save {
    struct saver saver;
    struct coverage coverage;
};

static void save_done(struct save *save)
{
    saver_done(&save->saver);
    coverage_done(&save->coverage);
}

static void tell_lapses(const struct coverage *coverage)
{
    AUTO_BUFFER struct buffer messages = {0};
    coverage_explain(coverage, 0, coverage->chronology.last, &messages);
    FOREACH_MESSAGE (message, &messages)
        terminal_say("note: %s", message);
}

static void on_record(const char *session, const char *text, size_t length, void *user)
{
    struct save *save = user;
    struct stream_record record = {.json = {text, length}};
    record.type = record_type_of(record.json);
    saver_add(&save->saver, record.json);
    if (record.type != RECORD_SESSION && record.type != RECORD_NOTE &&
        record.type != RECORD_SUMMARY)
        return;
    record.time = span_uint(span_member(record.json, "time"));
    coverage_take(&save->coverage, &record, NULL);
    if (record_is_plain_note(&record))
        terminal_note(record.json);
    if (record.type == RECORD_SUMMARY)
        tell_lapses(&save->coverage);
}

/* What SESSION may hold, until now. */
static int ask_range(struct kperf_client *client, const char *session, struct chronology *range,
                     struct error *error)
{
    AUTO_TREE json_object *state = NULL;
    if (daemon_call_session(client, "session.get", session, &state, error) < 0)
        return error_code(error);
    json_object *ring = json_object_object_get(json_object_object_get(state, "config"), "ring");
    json_object *from = json_object_object_get(json_object_object_get(state, "history"), "from");
    uint64_t now = clock_read(CLOCK_REALTIME);
    uint64_t keep = 0;
    uint64_t oldest = now;
    tree_get_duration(ring, "keep", &keep, error);
    if (!from || !wall_parse(json_object_get_string(from), &oldest) || oldest >= now)
        oldest = now - MIN(now, MAX(keep, SEARCHED_MIN));
    range->last = now - oldest;
    chronology_add_anchor(range, 0, oldest);
    return 0;
}

/* The daemon does not know the user's zone, so a local time is given to it in UTC. One that is
 * outside the range stays outside, for the daemon to say so. */
static int put_window(struct kperf_client *client, const char *session, const struct moment *from,
                      const struct moment *to, json_object *params, struct error *error)
{
    AUTO_CHRONOLOGY struct chronology range = {0};
    struct window window = {0};
    if ((moment_is_local(from) || moment_is_local(to)) &&
        (ask_range(client, session, &range, error) < 0 ||
         window_resolve(&range, from, to, &window, error) < 0))
        return error_code(error);
    uint64_t start = chronology_wall(&range, window.from) - (window.starts_early ? SECOND : 0);
    uint64_t end = chronology_wall(&range, window.to) + (window.ends_late ? MINUTE : 0);
    if (from->text)
        tree_set_string(params, "from",
                        moment_is_local(from) ? wall_format_utc(start).text : from->text);
    if (to->text)
        tree_set_string(params, "to", moment_is_local(to) ? wall_format_utc(end).text : to->text);
    return 0;
}

static int run(const struct arguments *arguments, struct error *error)
{
    const char *session = arguments->operands[0];
    bool triggered = arguments_has(arguments, "triggered");
    struct moment from;
    struct moment to;
    if (moment_parse("--from", arguments_value(arguments, "from"), &from, error) < 0 ||
        moment_parse("--to", arguments_value(arguments, "to"), &to, error) < 0 ||
        moment_check_order(&from, &to, error) < 0)
        return USAGE_ERROR;
    if (triggered && (from.text || to.text))
        return usage_error(error, "a trigger has chosen its own window; remove --from and --to");

    AUTO_TREE json_object *window = json_object_new_object();
    CLEANUP(save_done) struct save save = {.saver.window = window};
    AUTO_CLIENT struct kperf_client *client = NULL;
    const char *output = arguments_value(arguments, "output") ?: DEFAULT_RECORDING;
    if (saver_open(&save.saver, output, error) < 0 ||
        daemon_connect(arguments, &client, error) < 0 ||
        put_window(client, session, &from, &to, window, error) < 0)
        return error_code(error);
    kperf_on_record(client, on_record, &save);
    int saved = saver_save(&save.saver, client, session, triggered, error);
    if (saved == 0)
        return error_set(error, ERROR_NOT_FOUND,
                         "no trigger of session %s is waiting to be saved; leave out --triggered "
                         "to save the recent past",
                         session);
    return saved < 0 ? saved : EXIT_SUCCESS;
}

const struct command save_command = {
    .name = "save",
    .synopsis = "SESSION [--from TIME] [--to TIME] [-o FILE]",
    .summary = "Write a session's history or flight recorder as a recording",
    .details = "The session needs a \"history\" or a \"ring\", and goes on running.\n"
               "A time from the end counts back from now.\n",
    .examples = "kperfctl save web --from -2h --to -1h\n"
                "kperfctl save web --from '2026-12-30 03:00' --to '2026-12-30 04:00'\n"
                "kperfctl save 3 -o hang.kperf\n"
                "kperfctl save checkout --triggered\n",
    .options = {(const struct option_spec[]){
                    {"output", 'o', "FILE", "where to write (default " DEFAULT_RECORDING ")"},
                    {"triggered", 0, NULL, "collect the oldest window that \"save_on\" set aside"},
                    {0}},
                window_options},
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
