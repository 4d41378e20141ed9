/* A stream's events, with each start and its end as one. */
#pragma once

#include "proto/base/table.h"
#include "proto/config/events/pattern.h"
#include "proto/query/stream/allowance.h"
#include "proto/wire/record.h"

struct logged_event {
    uint64_t time;    /* of its first record */
    const char *name; /* as an event is written; one address for each */
    const struct stream_thread *thread;
    uint64_t fields[FIELD_COUNT];
    uint32_t debugid; /* of its first record */
    uint8_t known;    /* a bit for each of the fields that it has */
    bool has_moved;   /* it ended on another thread */
};

/* It starts zeroed. */
struct event_log {
    struct logged_event *items; /* by time */
    size_t count, capacity;
    struct table names;
    struct buffer scratch;
};

/* RECORD is an event. */
void event_log_add(struct event_log *log, const struct stream_record *record,
                   struct allowance *allowance);
/* Leaves it empty, and fit for use. */
void event_log_done(struct event_log *log);

static inline bool logged_event_is_interval(const struct logged_event *event)
{
    return event->known >> FIELD_DURATION & 1;
}

/* 0 unless it is an interval. */
static inline uint64_t logged_event_duration(const struct logged_event *event)
{
    return event->fields[FIELD_DURATION];
}

/* Only a syscall can. */
static inline bool logged_event_has_failed(const struct logged_event *event)
{
    return (event->debugid & SUBCLASS_SYSCALL_MASK) == SUBCLASS_SYSCALL &&
           event_errno((int64_t)event->fields[FIELD_RESULT]) != 0;
}

static inline uint64_t logged_event_end(const struct logged_event *event)
{
    bool is_from_start = (event->debugid & DEBUGID_FUNCTION_MASK) == EVENT_START;
    return event->time + (is_from_start ? logged_event_duration(event) : 0);
}
