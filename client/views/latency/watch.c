#include "client/views/latency/watch.h"

#include "proto/util/duration.h"

#include <sys/param.h>
#include <time.h>

#define FRACTION_DIGITS 9

/* 0 if the record has no readable "wall_start". */
static uint64_t read_wall_start(const struct stream_record *session)
{
    AUTO_BUFFER struct buffer storage = {0};
    const char *text = span_string(span_member(session->json, "wall_start"), &storage) ?: "";
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest)
        return 0;
    bool has_fraction = rest[0] == '.' && strspn(rest + 1, "0123456789") == FRACTION_DIGITS;
    return (uint64_t)timegm(&parts) * SECOND + (has_fraction ? strtoull(rest + 1, NULL, 10) : 0);
}

struct event_marks {
    bool is_kernels;
    bool follows_gap;
};

static void read_arguments(struct span array, struct meter_event *event)
{
    struct span element;
    struct span_cursor cursor = span_enter(array);
    for (size_t i = 0; i < EVENT_ARGUMENTS && span_next_element(&cursor, &element); i++)
        event->args[i] = span_uint(element);
}

static struct event_marks read_event(const struct stream_record *record, struct meter_event *event)
{
    *event =
        (struct meter_event){.time = record->time, .tid = record->thread ? record->thread->tid : 0};
    struct event_marks marks = {0};
    struct span key;
    struct span value;
    for (struct span_cursor members = span_enter(record->json);
         span_next_member(&members, &key, &value);) {
        if (span_is(key, "debugid"))
            event->debugid = (uint32_t)span_uint(value);
        else if (span_is(key, "cpu"))
            event->cpu = (uint32_t)MIN(span_uint(value), UINT32_MAX);
        else if (span_is(key, "args"))
            read_arguments(value, event);
        else if (span_is(key, "source"))
            marks.is_kernels = span_is(value, "kernel");
        else if (span_is(key, "context"))
            event->is_context |= span_starts_with(value, 't');
        else if (span_is(key, "other"))
            event->is_context |= span_starts_with(span_member(value, "bystander"), 't');
        else if (span_is(key, "after_gap"))
            marks.follows_gap = span_starts_with(value, 't');
    }
    return marks;
}

static int take_event(struct latency_watch *watch, const struct decoder *decoder,
                      const struct stream_record *record, struct error *error)
{
    struct meter_event event;
    struct event_marks marks = read_event(record, &event);
    if (marks.follows_gap) {
        meter_note_gap(&watch->meter);
        latency_log_note_gap(&watch->log);
    }
    if (watch->log.destination)
        latency_log_add(&watch->log, decoder, record, &event);
    if (!marks.is_kernels)
        return 0;
    watch->has_events |= event.debugid == EVENT_WAKEUP || event.debugid == EVENT_TIMER_FIRED;
    struct latency over;
    if (!meter_take(&watch->meter, &event, &over) || !watch->log.destination)
        return 0;
    return latency_log_write_window(&watch->log, decoder, record, &over, error);
}

int latency_watch_take(struct latency_watch *watch, const struct decoder *decoder,
                       const struct stream_record *record, struct error *error)
{
    switch (record->type) {
    case RECORD_SESSION:
        watch->log.wall_start = read_wall_start(record);
        meter_note_gap(&watch->meter);
        return 0;
    case RECORD_EVENT:
        return take_event(watch, decoder, record, error);
    case RECORD_LOST:
        meter_note_loss(&watch->meter, span_uint(span_member(record->json, "count")));
        return watch->log.destination ? latency_log_write_loss(&watch->log, record, error) : 0;
    default:
        return 0;
    }
}

void latency_watch_done(struct latency_watch *watch)
{
    meter_done(&watch->meter);
    latency_log_done(&watch->log);
}
