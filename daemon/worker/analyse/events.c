/* Turns raw events into `event` records. */
#include "daemon/ipc/kdebug.h"
#include "daemon/worker/analyse/descriptors.h"
#include "daemon/worker/analyse/details.h"
#include "daemon/worker/handoff/outbox.h"
#include "proto/base/table.h"
#include "proto/config/events/catalog.h"

struct events {
    struct analysis *analysis;
    struct table syscall_threads; /* by tid, for the brief events */
    uint32_t losses_seen;
    struct buffer name;
};

static void put_name(struct events *events, struct buffer *out, const struct raw_event *event)
{
    uint32_t id = event->debugid & DEBUGID_EVENT_MASK;
    bool is_probe = (id & DEBUGID_CLASS_MASK) == CLASS_PROBE;
    buffer_clear(&events->name);
    if ((event->flags & EVENT_FROM_PROGRAM) && id != EVENT_SIGNPOST)
        buffer_printf(&events->name, "0x%08x", id);
    else if (is_probe && analysis_probe_name(events->analysis, id))
        buffer_append_string(&events->name, analysis_probe_name(events->analysis, id));
    else
        catalog_append_name(&events->name, id);
    json_put_text(out, "name", events->name.data, events->name.length);
}

static void put_flag(struct buffer *out, const char *key, bool is_set)
{
    if (is_set)
        json_put_bool(out, key, true);
}

static void put_other(struct record *record, const struct raw_paired_event *paired)
{
    json_open(&record->text, "other", '{');
    record_put_thread(record, &paired->other);
    put_flag(&record->text, "bystander", !(paired->event.flags & EVENT_FOR_TARGET));
    json_close(&record->text, '}');
}

static void emit(struct events *events, const struct raw_event *event, bool after_gap)
{
    struct record *record = outbox_begin(&events->analysis->outbox, RECORD_EVENT);
    struct buffer *out = &record->text;
    /* A program may set both bits, which means nothing. */
    uint32_t function = (event->debugid & DEBUGID_FUNCTION_MASK) % EVENT_FUNCTION_COUNT;
    uint32_t flags = event->flags;
    json_put_uint(out, "cpu", event->header.cpu);
    record_put_thread(record, &event->header.thread);
    json_put_uint(out, "debugid", event->debugid);
    put_name(events, out, event);
    json_put_string(out, "func", event_function_names[function]);
    json_open(out, "args", '[');
    ARRAY_FOREACH (argument, event->args, EVENT_ARGUMENTS)
        json_put_hex(out, NULL, *argument);
    json_close(out, ']');
    json_put_string(out, "source", flags & EVENT_FROM_PROGRAM ? "program" : "kernel");

    if (flags & EVENT_HAS_START)
        json_put_uint(out, "duration", event->duration);
    if (flags & EVENT_HAS_OTHER)
        put_other(record, (const struct raw_paired_event *)event);
    details_put(record, event, &events->analysis->tracker);
    if ((event->debugid & SUBCLASS_SYSCALL_MASK) == SUBCLASS_SYSCALL && event->detail > 0)
        descriptors_put(events->analysis, event->header.thread.tid, event->detail - 1, out);
    put_flag(out, "bystander", !(flags & EVENT_ON_TARGET));
    put_flag(out, "context",
             events->analysis->config->latency.enabled && !(flags & EVENT_MEASURED));
    put_flag(out, "save_on", flags & EVENT_SAVE_ON);
    put_flag(out, "after_gap", after_gap);
    outbox_emit(&events->analysis->outbox, record);
}

static void on_event(struct events *events, const struct raw_event *event)
{
    if (!(event->flags & EVENT_WRITTEN))
        return;
    uint32_t tid = event->header.thread.tid;
    if ((event->debugid & SUBCLASS_SYSCALL_MASK) == SUBCLASS_SYSCALL && tid != 0)
        *TABLE_INSERT(&events->syscall_threads, tid, struct raw_thread, NULL) =
            event->header.thread;
    /* Two CPUs may read the count in either order. */
    bool after_gap = (int32_t)(event->losses - events->losses_seen) > 0;
    if (after_gap)
        events->losses_seen = event->losses;
    emit(events, event, after_gap);
}

static void on_brief_event(struct events *events, const struct raw_brief_event *brief)
{
    uint32_t tid = brief->tid;
    const struct raw_thread *thread = TABLE_FIND(&events->syscall_threads, tid);
    if (!thread) {
        outbox_lost(&events->analysis->outbox, 1, "unknown_thread");
        return;
    }
    struct raw_event event = {.header = {.cpu = brief->cpu, .thread = *thread},
                              .debugid = brief->debugid,
                              .flags = EVENT_ON_TARGET,
                              .detail = brief->detail};
    if ((brief->debugid & DEBUGID_FUNCTION_MASK) == EVENT_END) {
        event.flags |= EVENT_HAS_START | EVENT_HAS_RESULT;
        event.args[0] = event_errno((int64_t)brief->values[0]);
        event.args[1] = brief->values[0];
        event.duration = brief->values[1];
    } else {
        memcpy(event.args, brief->values, sizeof(event.args));
    }
    emit(events, &event, false);
}

static void on_skipped(struct events *events, const struct raw_skipped *skipped)
{
    struct record *record = outbox_begin(&events->analysis->outbox, RECORD_LOST);
    record->facts.weight = skipped->count;
    json_put_uint(&record->text, "count", skipped->count);
    json_put_string(&record->text, "reason", "rate_limit");
    json_put_uint(&record->text, "trigger_index", skipped->trigger);
    outbox_emit(&events->analysis->outbox, record);
}

static void on_unfinished(struct events *events, const struct raw_unfinished *calls)
{
    AUTO_FREE char *message = xasprintf(
        "%llu unfinished calls of %.300s have a start and no end: an exception or a jump "
        "left them, or they were still running",
        calls->count, analysis_probe_name(events->analysis, calls->debugid) ?: "a function");
    struct record *record = outbox_begin(&events->analysis->outbox, RECORD_NOTE);
    record->facts.weight = calls->count;
    json_put_string(&record->text, "message", message);
    outbox_emit(&events->analysis->outbox, record);
}

static void on_probe_name(struct events *events, const struct raw_probe_name *probe)
{
    char **name = TABLE_INSERT(&events->analysis->probe_names, probe->debugid, char *, NULL);
    free(*name);
    *name = xstrdup(probe->name);
}

static void forget_thread(struct events *events, uint32_t tid)
{
    struct raw_thread *thread = TABLE_FIND(&events->syscall_threads, tid);
    if (thread)
        table_remove(&events->syscall_threads, thread);
}

static void on_record(void *user, const struct raw_header *record, size_t size)
{
    struct events *events = user;
    switch (record->kind) {
    case RAW_EVENT:
        on_event(events, (const struct raw_event *)record);
        break;
    case RAW_BRIEF_EVENT:
        on_brief_event(events, (const struct raw_brief_event *)record);
        break;
    case RAW_SKIPPED:
        on_skipped(events, (const struct raw_skipped *)record);
        break;
    case RAW_UNFINISHED:
        on_unfinished(events, (const struct raw_unfinished *)record);
        break;
    case RAW_PROBE_NAME:
        on_probe_name(events, (const struct raw_probe_name *)record);
        break;
    case RAW_THREAD_EXIT:
        forget_thread(events, record->thread.tid);
        break;
    default:
        break;
    }
}

const struct analyser events_analyser = {sizeof(struct events), .on_record = on_record};
