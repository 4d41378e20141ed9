/* `kperfctl latency`. With --log, --save or --replay it analyses the events itself. Otherwise the
 * worker does, and no event needs to be sent. */
#include "client/cli/screen.h"
#include "client/cli/terminal.h"
#include "client/cli/writer.h"
#include "client/commands/commands.h"
#include "client/live/live.h"
#include "client/views/filters.h"
#include "client/views/latency/request.h"
#include "client/views/latency/screen.h"
#include "client/views/latency/table.h"
#include "client/views/latency/watch.h"
#include "client/views/preview.h"
#include "proto/config/config.h"
#include "proto/query/recording/reader.h"

#include <inttypes.h>

#define REDRAW_INTERVAL SECOND
/* Notes wait for the screen to close. Those past this many bytes are only counted. */
#define HELD_NOTES_MAX (64 * KIB)

struct job {
    const struct arguments *arguments;
    struct selection selection; /* only its window */
    struct codes codes;
    struct latency_watch watch;
    struct latency_screen screen;
    struct destination log;
    struct destination csv;
    struct writer recording;
    struct decoder *decoder; /* null if the worker does the analysis */
    struct buffer held_notes;
    uint64_t n_notes_dropped;
    uint64_t next_redraw;
    bool has_figures;
};

static void job_done(struct job *job)
{
    latency_watch_done(&job->watch);
    selection_done(&job->selection);
    codes_done(&job->codes);
    destination_done(&job->log);
    destination_done(&job->csv);
    writer_done(&job->recording);
    decoder_free(job->decoder);
    buffer_done(&job->held_notes);
}

static int open_outputs(struct job *job, struct error *error)
{
    const char *log = arguments_value(job->arguments, "log");
    const char *csv = arguments_value(job->arguments, "csv");
    const char *save = arguments_value(job->arguments, "save");
    job->watch.log = (struct latency_log){.destination = log ? &job->log : NULL,
                                          .codes = &job->codes,
                                          .figures = &job->watch.meter.figures};
    if ((log && destination_open(&job->log, log, error) < 0) ||
        (csv && destination_open(&job->csv, csv, error) < 0) ||
        (save && writer_open(&job->recording, save, error) < 0))
        return error_code(error);
    return 0;
}

static int commit_log(struct job *job, struct error *error)
{
    return job->log.path ? destination_commit(&job->log, error) : 0;
}

static bool saves(const struct job *job)
{
    return job->recording.destination.path != NULL;
}

/* Only a stream that carries the events can say what share of them was lost. */
static void warn_of_loss(const struct job *job, const struct quality *quality)
{
    terminal_say(
        "warning: %" PRIu64 " events were lost; raise --buffer-size, or choose a smaller target%s",
        job->watch.meter.figures.lost, job->decoder ? ", or leave out --log and --save" : "");
    if (quality->events > 0)
        terminal_quality(quality);
}

static int print_results(struct job *job, const struct quality *quality, struct error *error)
{
    const struct latency_figures *figures = &job->watch.meter.figures;
    AUTO_BUFFER struct buffer text = {0};
    if (arguments_has(job->arguments, "json")) {
        latency_figures_put_json(&text, NULL, figures);
        buffer_append_char(&text, '\n');
    } else {
        size_t n_cpus = arguments_has(job->arguments, "per-cpu") ? figures->n_cpus : 0;
        latency_table_format(figures, (struct table_layout){.n_cpus = n_cpus}, &text);
    }
    fputs(buffer_string(&text), latency_request_takes_stdout(job->arguments) ? stderr : stdout);
    if (figures->lost > 0)
        warn_of_loss(job, quality);
    buffer_clear(&text);
    latency_table_format_csv(figures, &text);
    if (job->csv.path && destination_write(&job->csv, text.data, text.length, error) < 0)
        return error_code(error);
    return destination_confirm(&job->csv, error) ?: destination_confirm(&job->log, error);
}

/* A replay starts from the thresholds and priorities of the run that saved it. */
static int configure_replay(struct job *job, const struct stream_record *session,
                            struct error *error)
{
    struct latency_config *config = &job->watch.meter.figures.config;
    struct span text = span_member(session->json, "config");
    AUTO_TREE json_object *tree = NULL;
    if (text.text && (tree_parse(text.text, text.length, TREE_STRICT, &tree, error) < 0 ||
                      latency_config_parse(tree, config, error) < 0))
        return error_prefix(error, "the recording's configuration");
    return latency_request_apply(job->arguments, config, error);
}

/* What sets the clock is needed from before the window too. */
static bool is_in_window(const struct job *job, const struct stream_record *record)
{
    return (record->type != RECORD_EVENT && record->type != RECORD_LOST) ||
           filter_accepts_time(&job->selection.filter, record->time, 0);
}

static int replay(struct job *job, const char *path, struct error *error)
{
    AUTO_READER struct reader *reader = NULL;
    int result = preview_read(&job->selection, &path, error)
                     ?: reader_open(path, DECODER_FORGET, terminal_say, &reader, error);
    struct stream_record record;
    for (bool is_first = true; result >= 0 && (result = reader_next(reader, &record, error)) > 0;
         is_first = false) {
        if (record_is_plain_note(&record))
            terminal_note(record.json);
        result = is_first ? configure_replay(job, &record, error) : 0;
        if (result == 0 && is_in_window(job, &record))
            result = latency_watch_take(&job->watch, reader_decoder(reader), &record, error);
    }
    if (result < 0 || (result = selection_settle(&job->selection, reader_coverage(reader), error)))
        return result;
    filters_explain(&job->selection);
    if (!job->watch.has_events && filter_needs_times(&job->selection.filter))
        return error_set(error, ERROR_NOT_FOUND,
                         "no wake-ups or timers are between --from and --to; the data run from %s",
                         job->selection.range.text);
    if (!job->watch.has_events && job->watch.meter.figures.config.events == LATENCY_EVENTS_NONE)
        return error_set(error, ERROR_NOT_FOUND,
                         "%s holds no wake-ups or timers; make one with `kperfctl latency --save`",
                         path);
    return commit_log(job, error) ?: print_results(job, reader_quality(reader), error);
}

static int fetch_figures(struct live *live, struct error *error)
{
    struct job *job = live->user;
    if (job->decoder)
        return 0;
    AUTO_TREE json_object *answer = NULL;
    if (daemon_call_session(live->client, "latency.get", live->session, &answer, error) < 0)
        return error_code(error);
    const char *text = tree_text(answer);
    latency_figures_read_json(&job->watch.meter.figures, (struct span){text, strlen(text)});
    job->has_figures = true;
    return 0;
}

static int on_started(struct live *live, struct error *error)
{
    struct job *job = live->user;
    if (commit_log(job, error) < 0 || (saves(job) && writer_commit(&job->recording, error) < 0))
        return error_code(error);
    job->has_figures = job->decoder != NULL;
    if (!screen_is_possible() || arguments_has(job->arguments, "json") ||
        latency_request_takes_stdout(job->arguments))
        return 0;
    live->quiet = screen_open(error) == 0;
    if (!live->quiet)
        terminal_say("note: %s; the table will be printed at the end", error->message);
    live->watches_input = live->quiet && isatty(STDIN_FILENO);
    return 0;
}

static void hold_note(struct job *job, struct span line)
{
    if (job->held_notes.length + line.length > HELD_NOTES_MAX) {
        job->n_notes_dropped++;
        return;
    }
    buffer_append(&job->held_notes, line.text, line.length);
    buffer_append_char(&job->held_notes, '\n');
}

static int on_line(struct live *live, struct span line, struct error *error)
{
    struct job *job = live->user;
    if (live->quiet && record_type_of(line) == RECORD_NOTE)
        hold_note(job, line);
    if (saves(job) && writer_add(&job->recording, line, error) < 0)
        return error_code(error);
    struct stream_record record;
    int result = job->decoder ? decoder_feed(job->decoder, line, &record, error) : 0;
    return result > 0 ? latency_watch_take(&job->watch, job->decoder, &record, error) : result;
}

static int update_screen(struct live *live, struct error *error)
{
    struct job *job = live->user;
    enum screen_request request = latency_screen_read_keys(&job->screen);
    live->stop |= request == REQUEST_QUIT;
    uint64_t elapsed = clock_now() - live->started;
    if (elapsed < job->next_redraw && request != REQUEST_REDRAW && !live->resized)
        return 0;
    job->next_redraw = (elapsed / REDRAW_INTERVAL + 1) * REDRAW_INTERVAL;
    if (fetch_figures(live, error) < 0)
        return error_code(error);
    latency_screen_draw(&job->screen, &job->watch.meter.figures, elapsed);
    return 0;
}

static int on_tick(struct live *live, struct error *error)
{
    struct job *job = live->user;
    if (saves(job) && writer_tick(&job->recording, error) < 0)
        return error_code(error);
    if (live->quiet)
        return update_screen(live, error);
    terminal_progress("measuring latency, %" PRIu64 " s", (clock_now() - live->started) / SECOND);
    return 0;
}

static int on_stopped(struct live *live, struct error *error)
{
    struct job *job = live->user;
    screen_close();
    for (char *rest = buffer_string(&job->held_notes), *note; *(note = strsep(&rest, "\n"));)
        terminal_note((struct span){note, strlen(note)});
    if (job->n_notes_dropped > 0)
        terminal_say("and %" PRIu64 " more notes", job->n_notes_dropped);
    if (saves(job) && writer_finish(&job->recording, error) < 0)
        return error_code(error);
    return fetch_figures(live, error);
}

/* Programs' events are recorded only when they are asked for, so ask for those that have names. */
static void add_log_trace(const struct job *job, json_object *config)
{
    json_object *trace = tree_array(config, "trace");
    bool wanted[UINT8_MAX + 1] = {[CLASS_PROGRAM >> 24] = true};
    TABLE_FOREACH (char, name, &job->codes.names)
        wanted[*(const uint32_t *)table_key(name) >> 24] = true;
    for (unsigned number = (CLASS_THREAD >> 24) + 1; number <= UINT8_MAX; number++) {
        AUTO_FREE char *event = xasprintf("C%#04x", number);
        if (wanted[number] && json_object_array_length(trace) == TRACE_ENTRIES_MAX) {
            terminal_say("note: --codes has too many classes, so those from %s on are not traced",
                         event);
            return;
        }
        if (wanted[number])
            json_object_array_add(trace, json_object_new_string(event));
    }
}

static int watch_target(struct job *job, struct error *error)
{
    static const struct live_hooks hooks = {
        .on_started = on_started, .on_line = on_line, .on_tick = on_tick, .on_stopped = on_stopped};
    struct latency_config *latency = &job->watch.meter.figures.config;
    if (latency_request_apply(job->arguments, latency, error) < 0)
        return USAGE_ERROR;
    if (job->log.path || saves(job)) {
        latency->events = job->log.path ? LATENCY_EVENTS_ALL : LATENCY_EVENTS_MEASURED;
        job->decoder = decoder_new(DECODER_FORGET);
    }
    AUTO_TREE json_object *config = json_object_new_object();
    tree_set_bool(tree_object(config, "target"), "all", true);
    json_object_object_add(config, "latency", latency_config_to_tree(latency));
    if (job->log.path)
        add_log_trace(job, config);

    bool prints_data = latency_request_takes_stdout(job->arguments);
    struct live live = {.arguments = job->arguments,
                        .config = config,
                        .hooks = &hooks,
                        .user = job,
                        .owns_stdout = prints_data && destination_stdout_is_kept()};
    int status = live_run(&live, error);
    struct error late;
    if (job->has_figures && print_results(job, &live.quality, status < 0 ? &late : error) < 0 &&
        status >= 0)
        return error_code(error);
    return status;
}

static int run(const struct arguments *arguments, struct error *error)
{
    CLEANUP(job_done)
    struct job job = {.arguments = arguments,
                      .watch.meter.figures.config.priority_max = PRIORITY_MAX,
                      .screen.per_cpu = arguments_has(arguments, "per-cpu")};
    if (latency_request_check(arguments, error) < 0 ||
        filter_read_window(arguments, "--from", "--to", &job.selection.filter, error) < 0)
        return USAGE_ERROR;
    if (latency_request_read_codes(arguments, &job.codes, error) < 0 ||
        open_outputs(&job, error) < 0)
        return error_code(error);
    const char *path = arguments_value(arguments, "replay");
    return path ? replay(&job, path, error) : watch_target(&job, error);
}

const struct command latency_command = {
    .name = "latency",
    .synopsis = "[OPTION...] [TARGET | --replay FILE]",
    .summary = "Measure scheduler and interrupt latency",
    .details =
        "Scheduler latency runs from a thread's wake-up until it runs. Interrupt latency is\n"
        "how late a timer interrupt came. With no TARGET it watches the whole machine.\n",
    .examples = "kperfctl latency --per-cpu\n"
                "kperfctl latency --sched-threshold 20ms --log late.log --save run.kperf -p 4312\n"
                "kperfctl latency --replay run.kperf --json\n",
    .options = {latency_options, window_options, target_options},
    .runs_command = true,
    .run = run,
};
