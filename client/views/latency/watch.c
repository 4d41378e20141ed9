#include "client/views/latency/watch.h"

#include "proto/query/recording/coverage.h"
#include "proto/query/stream/members.h"

#include <sys/param.h>

struct event_marks {
    bool is_kernels;
    bool follows_gap;
};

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
            members_read_arguments(value, event->args);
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

static void note_gap(struct latency_watch *watch)
{
    meter_note_gap(&watch->meter);
    latency_log_note_gap(&watch->log);
}

static int take_event(struct latency_watch *watch, const struct decoder *decoder,
                      const struct stream_record *record, struct error *error)
{
    struct meter_event event;
    struct event_marks marks = read_event(record, &event);
    if (marks.follows_gap)
        note_gap(watch);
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
    record_read_anchor(record, &watch->log.clock);
    if (record_gap(record) > 0)
        note_gap(watch);
    switch (record->type) {
    case RECORD_SESSION:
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
