#include "proto/query/events/log.h"

#include "proto/query/stream/members.h"

/* A view may copy and sort them. */
#define EVENT_COPIES 2
#define NAME_COST 256
/* A record that is written late gets the time of the one before it, so a start may be found a few
 * places from where its end says. */
#define SEARCHED_MAX 64

/* The members that it needs, found in one pass. */
struct members {
    struct span name, signpost, debugid, arguments, duration, source;
};

static struct members read_members(struct span json)
{
    struct members found = {0};
    struct span key;
    struct span value;
    for (struct span_cursor cursor = span_enter(json); span_next_member(&cursor, &key, &value);) {
        if (span_is(key, "name"))
            found.name = value;
        else if (span_is(key, "signpost"))
            found.signpost = value;
        else if (span_is(key, "debugid"))
            found.debugid = value;
        else if (span_is(key, "args"))
            found.arguments = value;
        else if (span_is(key, "duration"))
            found.duration = value;
        else if (span_is(key, "source"))
            found.source = value;
    }
    return found;
}

static const char *keep_name(struct event_log *log, const struct members *members,
                             struct allowance *allowance)
{
    struct buffer *text = &log->scratch;
    if (members_read_name(members->signpost, STREAM_PATH_MAX, allowance, text)) {
        static const char prefix[] = "signpost:";
        buffer_reserve(text, strlen(prefix));
        memmove(text->data + strlen(prefix), text->data, text->length);
        memcpy(text->data, prefix, strlen(prefix));
        text->length += strlen(prefix);
    } else if (!members_read_name(members->name, STREAM_PATH_MAX, allowance, text)) {
        return "[unknown]";
    }
    bool created = false;
    const char *name = table_key(table_insert(&log->names, text->data, text->length, 0, &created));
    if (created && allowance_spend(allowance, ACCOUNT_MEMORY, NAME_COST))
        allowance_keep_text(allowance, name);
    return name;
}

/* The start that END belongs to: at the very time, on any thread, or else soon after on its own. */
static struct logged_event *find_start(struct event_log *log, const struct logged_event *end)
{
    if (logged_event_duration(end) > end->time)
        return NULL;
    uint64_t time = end->time - logged_event_duration(end);
    size_t first = time > 0 ? ARRAY_COUNT_UP_TO(log->items, log->count, time, time - 1) : 0;
    for (size_t i = first; i < log->count && i - first < SEARCHED_MAX; i++) {
        struct logged_event *start = &log->items[i];
        if (start->name == end->name && (start->debugid & DEBUGID_FUNCTION_MASK) == EVENT_START &&
            !logged_event_is_interval(start) &&
            (start->time == time || start->thread->tid == end->thread->tid))
            return start;
    }
    return NULL;
}

static void read_end(struct logged_event *end, const struct members *members)
{
    /* The arguments of an end are its own, and a condition means those of its start. */
    uint64_t arguments[EVENT_ARGUMENTS] = {0};
    members_read_arguments(members->arguments, arguments);
    bool is_syscall = (end->debugid & SUBCLASS_SYSCALL_MASK) == SUBCLASS_SYSCALL &&
                      !span_is(members->source, "program");
    end->fields[FIELD_RESULT] = arguments[is_syscall ? 1 : 0];
    end->fields[FIELD_DURATION] = span_uint(members->duration);
    end->known = 1U << FIELD_RESULT | (members->duration.text ? 1U << FIELD_DURATION : 0);
}

void event_log_add(struct event_log *log, const struct stream_record *record,
                   struct allowance *allowance)
{
    if (!record->thread)
        return;
    struct members members = read_members(record->json);
    struct logged_event event = {record->time, keep_name(log, &members, allowance), record->thread,
                                 .debugid = (uint32_t)span_uint(members.debugid)};
    if ((event.debugid & DEBUGID_FUNCTION_MASK) == EVENT_END) {
        read_end(&event, &members);
    } else {
        members_read_arguments(members.arguments, event.fields);
        event.known = (1U << EVENT_ARGUMENTS) - 1;
    }
    struct logged_event *start = logged_event_is_interval(&event) ? find_start(log, &event) : NULL;
    if (start) {
        start->fields[FIELD_RESULT] = event.fields[FIELD_RESULT];
        start->fields[FIELD_DURATION] = event.fields[FIELD_DURATION];
        start->known |= event.known;
        start->has_moved = start->thread->tid != event.thread->tid;
    } else if (allowance_spend(allowance, ACCOUNT_MEMORY, EVENT_COPIES * sizeof(event))) {
        *ARRAY_PUSH(log->items, log->count, log->capacity) = event;
    }
}

void event_log_done(struct event_log *log)
{
    free(log->items);
    table_done(&log->names);
    buffer_done(&log->scratch);
    *log = (struct event_log){0};
}
