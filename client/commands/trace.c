/* kperfctl trace: a live log of events, a line for each. */
#include "client/cli/destination.h"
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/live/live.h"
#include "client/live/recipe.h"
#include "client/views/describe.h"
#include "proto/base/text.h"
#include "proto/query/stream/resolve.h"

#include <inttypes.h>

#define THREAD_COLUMNS 16
#define NAME_COLUMNS 24
#define FLUSH_BYTES (64 * KIB)

struct trace {
    struct decoder *decoder;
    struct buffer lines;
    struct buffer storage;
    struct destination *output;
    bool is_json;
    bool has_heading;
};

/* Appends TEXT, and then at least one blank. */
static void append_column(struct buffer *out, const char *text, size_t columns)
{
    size_t end = out->length + columns;
    text_append_printable(out, text ?: "");
    do
        buffer_append_char(out, ' ');
    while (out->length <= end);
}

static void append_time(struct trace *trace, uint64_t time)
{
    if (!trace->has_heading)
        buffer_printf(&trace->lines, "%12s %3s %7s %-*s   %s\n", "TIME", "CPU", "TID",
                      THREAD_COLUMNS, "COMMAND", "EVENT");
    trace->has_heading = true;
    buffer_printf(&trace->lines, "%5" PRIu64 ".%06" PRIu64 " ", time / SECOND,
                  time % SECOND / MICROSECOND);
}

static void append_event(struct trace *trace, const struct stream_record *record)
{
    struct buffer *out = &trace->lines;
    struct span function = span_member(record->json, "func");
    struct span duration = span_member(record->json, "duration");
    append_time(trace, record->time);
    buffer_printf(out, "%3" PRIu64 " %7u ", span_uint(span_member(record->json, "cpu")),
                  record->thread ? record->thread->tid : 0);
    append_column(out, record->thread ? record->thread->comm : NULL, THREAD_COLUMNS);
    buffer_append_string(
        out, span_is(function, "start") ? "> " : (span_is(function, "end") ? "< " : "  "));
    append_column(out, span_string(span_member(record->json, "name"), &trace->storage),
                  NAME_COLUMNS);
    event_describe(trace->decoder, record, out);
    while (out->data[out->length - 1] == ' ')
        out->length--;
    if (duration.text)
        buffer_printf(out, "  <%s>", duration_format(span_uint(duration)).text);
    buffer_append_char(out, '\n');
}

static void append_loss(struct trace *trace, const struct stream_record *record)
{
    append_time(trace, record->time);
    buffer_printf(&trace->lines, "--- lost %" PRIu64 ": ",
                  span_uint(span_member(record->json, "count")));
    text_append_printable(&trace->lines,
                          span_string(span_member(record->json, "reason"), &trace->storage) ?: "");
    buffer_append_string(&trace->lines, " ---\n");
}

static int flush(struct live *live, struct error *error)
{
    struct trace *trace = live->user;
    if (!live->started)
        return 0;
    int result =
        destination_write_log(trace->output, trace->lines.data, trace->lines.length, error);
    buffer_clear(&trace->lines);
    live->stop |= trace->output->reader_has_gone;
    return result;
}

static int on_stopped(struct live *live, struct error *error)
{
    const struct trace *trace = live->user;
    return flush(live, error) ?: destination_confirm(trace->output, error);
}

static int on_line(struct live *live, struct span line, struct error *error)
{
    struct trace *trace = live->user;
    struct stream_record record;
    int result = decoder_feed(trace->decoder, line, &record, error);
    if (result <= 0)
        return result;
    if (trace->is_json) {
        resolve_record(trace->decoder, &record, &trace->lines);
        buffer_append_char(&trace->lines, '\n');
    } else if (record.type == RECORD_EVENT) {
        append_event(trace, &record);
    } else if (record.type == RECORD_LOST) {
        append_loss(trace, &record);
    }
    return trace->lines.length >= FLUSH_BYTES ? flush(live, error) : 0;
}

static int run(const struct arguments *arguments, struct error *error)
{
    static const struct live_hooks hooks = {
        .on_line = on_line, .on_tick = flush, .on_stopped = on_stopped};
    AUTO_TREE json_object *config = json_object_new_object();
    ARRAY_FOREACH (event, arguments->operands, arguments->n_operands) {
        if (text_equal(*event, "if"))
            return usage_error(error, "put quotes around an event and its condition, as in "
                                      "'syscall:write:end if arg0==1'");
        json_object_array_add(tree_array(config, "trace"), json_object_new_string(*event));
    }
    if (recipe_apply_probe_options(arguments, config, error) < 0)
        return USAGE_ERROR;

    AUTO_DESTINATION struct destination output = {0};
    if (destination_open(&output, arguments_value(arguments, "output") ?: "-", error) < 0)
        return error_code(error);

    AUTO_DECODER struct decoder *decoder = decoder_new(DECODER_FORGET);
    struct trace trace = {
        .decoder = decoder, .output = &output, .is_json = arguments_has(arguments, "json")};
    struct live live = {.arguments = arguments,
                        .config = config,
                        .hooks = &hooks,
                        .user = &trace,
                        .owns_stdout =
                            trace.is_json && destination_mixes_with(&output, STDOUT_FILENO)};
    int status = live_run(&live, error);
    if (live.started)
        terminal_quality(&live.quality);
    buffer_done(&trace.lines);
    buffer_done(&trace.storage);
    return status;
}

const struct command trace_command = {
    .name = "trace",
    .synopsis = "EVENT... TARGET",
    .summary = "Print events as they happen",
    .details =
        "TARGET is -- COMMAND ARG..., -p, --unit, --cgroup or -a. `kperfctl events` lists the\n"
        "events. A start is marked >, and an end <, with its result and elapsed time.\n",
    .examples = "kperfctl trace syscall path -- ls\n"
                "kperfctl trace 'syscall:end if dur>5ms' sched:switch -p 4312\n",
    .options = {(const struct option_spec[]){
                    {"output", 'o', "FILE", "where to write (default: standard output)"},
                    {"json", 0, NULL, "print the records, as `dump --json` does"},
                    {0}},
                probe_options, target_options},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .runs_command = true,
    .run = run,
};
