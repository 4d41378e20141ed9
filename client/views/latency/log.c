#include "client/views/latency/log.h"

#include "client/views/describe.h"
#include "proto/base/duration.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

/* How much of what came before a wake-up is shown. */
#define LEAD_IN_TIME MILLISECOND
#define LEAD_IN_LINES 32
#define NAME_WIDTH 26
#define ARGUMENTS_WIDTH 56

struct log_line {
    struct meter_event event;
    char *text; /* from the event's name to the command */
};

static struct log_line *line_at(const struct latency_log *log, uint64_t number)
{
    return &log->history[number % LOG_HISTORY_MAX];
}

static void pad_to(struct buffer *out, size_t length)
{
    do
        buffer_append_char(out, ' ');
    while (out->length < length);
}

static void append_name(const struct latency_log *log, const struct stream_record *record,
                        uint32_t debugid, struct buffer *out)
{
    static const char *const suffixes[] = {"", " start", " end", ""};
    AUTO_BUFFER struct buffer storage = {0};
    const char *name =
        codes_find(log->codes, debugid) ?: span_string(span_member(record->json, "name"), &storage);
    text_append_printable(out, name ?: "?");
    buffer_append_string(out, suffixes[debugid & DEBUGID_FUNCTION_MASK]);
}

static void append_arguments(const struct decoder *decoder, const struct stream_record *record,
                             struct buffer *out)
{
    size_t start = out->length;
    event_describe(decoder, record, out);
    struct span duration = span_member(record->json, "duration");
    if (duration.text)
        buffer_printf(out, "%s(took %s)", out->length > start ? " " : "",
                      duration_format(span_uint(duration)).text);
}

void latency_log_add(struct latency_log *log, const struct decoder *decoder,
                     const struct stream_record *record, const struct meter_event *event)
{
    struct buffer *text = &log->scratch;
    buffer_clear(text);
    append_name(log, record, event->debugid, text);
    pad_to(text, NAME_WIDTH);
    append_arguments(decoder, record, text);
    pad_to(text, NAME_WIDTH + ARGUMENTS_WIDTH);
    buffer_printf(text, "%7u %3u  ", event->tid, event->cpu);
    text_append_printable(text, record->thread ? record->thread->comm : "");

    allowance_spend(decoder_allowance(decoder), ACCOUNT_MEMORY, (double)text->length);
    if (!log->history)
        log->history = xcalloc(LOG_HISTORY_MAX, sizeof(*log->history));
    struct log_line *line = line_at(log, log->end++);
    free(line->text);
    *line = (struct log_line){*event, xstrdup(buffer_string(text))};
    if (log->end - log->first > LOG_HISTORY_MAX)
        log->first++;
}

/* The wake-up, or the same CPU's previous timer interrupt. */
static bool is_origin(const struct meter_event *event, const struct meter_event *last,
                      const struct latency *latency)
{
    if (latency->kind == LATENCY_SCHEDULER)
        return event->debugid == EVENT_WAKEUP && event->time == latency->start &&
               event->args[0] == last->args[1];
    return meter_event_is_timer_interrupt(event) && event->cpu == last->cpu &&
           event->time < latency->start;
}

static bool find_origin(const struct latency_log *log, const struct latency *latency,
                        uint64_t *origin)
{
    const struct meter_event *last = &line_at(log, log->end - 1)->event;
    for (*origin = log->end - 1; *origin > log->first;)
        if (is_origin(&line_at(log, --*origin)->event, last, latency))
            return true;
    return false;
}

static uint64_t find_lead_in(const struct latency_log *log, uint64_t wakeup)
{
    uint64_t time = line_at(log, wakeup)->event.time;
    uint64_t first = wakeup;
    while (first > log->first && wakeup - first < LEAD_IN_LINES &&
           time - line_at(log, first - 1)->event.time <= LEAD_IN_TIME)
        first--;
    return first;
}

static void append_date(const struct latency_log *log, uint64_t time, struct buffer *out)
{
    uint64_t wall = anchor_wall(log->clock, time);
    time_t seconds = (time_t)(wall / SECOND);
    struct tm parts;
    char text[32];
    strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S", gmtime_r(&seconds, &parts));
    buffer_printf(out, "%s.%06" PRIu64 " UTC", text, wall % SECOND / MICROSECOND);
}

static void append_thread(const struct stream_thread *thread, struct buffer *out)
{
    text_append_printable(out, thread ? thread->comm : "?");
    if (thread && thread->tid != 0)
        buffer_printf(out, " (%u)", thread->tid);
}

static void append_title(const struct latency_log *log, const struct decoder *decoder,
                         const struct stream_record *record, const struct latency *latency,
                         struct buffer *out)
{
    const struct meter_event *last = &line_at(log, log->end - 1)->event;
    buffer_append_string(out, "=== ");
    append_date(log, last->time, out);
    buffer_printf(out, "  %s latency of %s on CPU %u", latency_kind_names[latency->kind],
                  duration_format(latency->length).text, last->cpu);
    if (latency->kind == LATENCY_SCHEDULER) {
        struct span incoming = span_member(span_member(record->json, "other"), "who");
        buffer_append_string(out, ": ");
        append_thread(decoder_thread(decoder, incoming), out);
        buffer_append_string(out, " ran after ");
        append_thread(record->thread, out);
    }
    buffer_printf(out, "\n%13s %10s  %-*s%-*s%7s %3s  %s\n", "time us", "delta us", NAME_WIDTH,
                  "event", ARGUMENTS_WIDTH, "arguments", "thread", "cpu", "command");
}

static bool is_late_timer(const struct latency_log *log, const struct meter_event *event)
{
    uint64_t threshold = latency_figures_threshold(log->figures, LATENCY_INTERRUPT);
    return event->debugid == EVENT_TIMER_FIRED && threshold > 0 &&
           (int64_t)event->args[0] > (int64_t)threshold;
}

static void append_microseconds(uint64_t from, uint64_t to, struct buffer *out)
{
    uint64_t tenths = (MAX(from, to) - from + 50) / 100;
    buffer_printf(out, " %8" PRIu64 ".%" PRIu64, tenths / 10, tenths % 10);
}

int latency_log_write_window(struct latency_log *log, const struct decoder *decoder,
                             const struct stream_record *record, const struct latency *latency,
                             struct error *error)
{
    AUTO_BUFFER struct buffer out = {0};
    append_title(log, decoder, record, latency, &out);
    uint64_t origin;
    bool has_origin = find_origin(log, latency, &origin);
    if (!has_origin)
        buffer_append_string(&out, "   (the start of this window is not known)\n");
    bool has_wakeup = has_origin && latency->kind == LATENCY_SCHEDULER;
    uint64_t first = has_wakeup ? find_lead_in(log, origin) : origin;

    uint64_t start = line_at(log, first)->event.time;
    uint64_t previous = start;
    struct allowance *allowance = decoder_allowance(decoder);
    for (uint64_t number = first; number < log->end && allowance_covers(allowance, out.length);
         number++) {
        const struct log_line *line = line_at(log, number);
        const char *mark = is_late_timer(log, &line->event) ? "*" : "";
        buffer_printf(&out, "%-2s", has_wakeup && number == origin ? "**" : mark);
        append_microseconds(start, line->event.time, &out);
        append_microseconds(previous, line->event.time, &out);
        buffer_printf(&out, "  %s\n", line->text);
        previous = line->event.time;
    }
    buffer_append_char(&out, '\n');
    /* The reader reports a spent allowance. */
    if (!allowance_spend(allowance, ACCOUNT_OUTPUT, (double)out.length))
        return 0;
    return destination_write(log->destination, out.data, out.length, error);
}

void latency_log_note_gap(struct latency_log *log)
{
    log->first = log->end;
}

int latency_log_write_loss(struct latency_log *log, const struct stream_record *lost,
                           struct error *error)
{
    latency_log_note_gap(log);
    AUTO_BUFFER struct buffer out = {0};
    buffer_append_string(&out, "!!! ");
    append_date(log, lost->time, &out);
    buffer_printf(&out, "  LOST %" PRIu64 " events (", span_uint(span_member(lost->json, "count")));
    text_append_printable(&out, span_string(span_member(lost->json, "reason"), &log->scratch)
                                    ?: "unknown");
    buffer_append_string(&out, "); nothing is measured across the gap\n\n");
    return destination_write(log->destination, out.data, out.length, error);
}

void latency_log_done(struct latency_log *log)
{
    ARRAY_FOREACH (line, log->history, MIN(log->end, LOG_HISTORY_MAX))
        free(line->text);
    free(log->history);
    buffer_done(&log->scratch);
}
