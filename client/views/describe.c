#include "client/views/describe.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/query/stream/members.h"
#include "proto/wire/event_ids.h"

#include <inttypes.h>

/* A larger argument is more likely an address or a set of flags than a count. */
#define DECIMAL_MAX 0xfffff

struct described {
    const struct decoder *decoder;
    struct span json;
    uint64_t arguments[EVENT_ARGUMENTS];
    struct buffer *out;
};

/* Returns whether the record has KEY. */
static bool append_member(const struct described *event, const char *before, const char *key,
                          const char *after)
{
    AUTO_BUFFER struct buffer storage = {0};
    const char *text = span_string(span_member(event->json, key), &storage);
    if (!text)
        return false;
    buffer_append_string(event->out, before);
    text_append_printable(event->out, text);
    buffer_append_string(event->out, after);
    return true;
}

static void append_other(const struct described *event, const char *before)
{
    struct span other = span_member(event->json, "other");
    const struct stream_thread *thread = decoder_thread(event->decoder, span_member(other, "who"));
    if (!thread)
        return;
    buffer_append_string(event->out, before);
    text_append_printable(event->out, thread->comm);
    if (thread->tid != 0)
        buffer_printf(event->out, " (%u)", thread->tid);
}

static void append_number(struct buffer *out, uint64_t value)
{
    bool is_small_negative_int = value >> 32 == 0 && (uint32_t)-value <= DECIMAL_MAX;
    if (value <= DECIMAL_MAX)
        buffer_append_uint(out, value);
    else if (-value <= DECIMAL_MAX || is_small_negative_int)
        buffer_printf(out, "%" PRId32, (int32_t)value);
    else
        buffer_append_hex(out, value);
}

static void append_arguments(const struct described *event)
{
    for (size_t i = 0; i < EVENT_ARGUMENTS; i++) {
        buffer_append_string(event->out, i == 0 ? "(" : ", ");
        append_number(event->out, event->arguments[i]);
    }
    buffer_append_char(event->out, ')');
}

static void append_syscall_result(const struct described *event)
{
    int number = (int)event->arguments[0];
    int64_t result = (int64_t)event->arguments[1];
    if (number != 0 && strerrorname_np(number))
        buffer_printf(event->out, "= %" PRId64 " %s", result, strerrorname_np(number));
    else if (result <= INT32_MAX)
        buffer_printf(event->out, "= %" PRId64, result);
    else
        buffer_printf(event->out, "= 0x%" PRIx64, (uint64_t)result);
}

static void append_signed_time(struct buffer *out, int64_t time, const char *positive,
                               const char *negative)
{
    uint64_t size = time < 0 ? -(uint64_t)time : (uint64_t)time;
    buffer_printf(out, "%s %s", duration_format(size).text, time < 0 ? negative : positive);
}

static void append_scheduling(const struct described *event, uint32_t id)
{
    const uint64_t *arguments = event->arguments;
    if (id == EVENT_SWITCH) {
        append_member(event, "", "reason", "");
        append_other(event, ", to ");
        buffer_printf(event->out, ", priority %" PRIu64 " to %" PRIu64, arguments[2], arguments[3]);
    } else if (id == EVENT_WAKEUP) {
        append_other(event, arguments[3] ? "new " : "");
        buffer_printf(event->out, ", priority %" PRIu64 ", CPU %" PRIu64, arguments[1],
                      arguments[2]);
    }
}

static void append_lifecycle(const struct described *event, uint32_t id)
{
    uint64_t status = event->arguments[1];
    if (id == EVENT_THREAD_NEW) {
        append_other(event, event->arguments[2] ? "thread " : "process ");
    } else if (id == EVENT_THREAD_RENAME) {
        append_other(event, "");
        append_member(event, " to \"", "new_comm", "\"");
    } else if (id == EVENT_THREAD_EXIT && WIFSIGNALED(status)) {
        buffer_printf(event->out, "killed by signal %d", (int)WTERMSIG(status));
    } else if (id == EVENT_THREAD_EXIT) {
        buffer_printf(event->out, "status %d", (int)WEXITSTATUS(status));
    }
    append_member(event, "\"", "path", "\"");
}

static void append_kernel_event(const struct described *event, uint32_t id)
{
    if ((id & DEBUGID_CLASS_MASK) == CLASS_THREAD) {
        append_lifecycle(event, id);
        return;
    }
    switch (id & DEBUGID_SUBCLASS_MASK) {
    case EVENT_SWITCH:
        append_scheduling(event, id);
        break;
    case EVENT_IRQ:
        if (!append_member(event, "", "handler", ""))
            buffer_append_uint(event->out, event->arguments[0]);
        append_member(event, " at ", "at", "");
        break;
    case EVENT_TIMER_FIRED:
        append_member(event, "", "callback", ", ");
        append_signed_time(event->out, (int64_t)event->arguments[0],
                           id == EVENT_TIMER_SET ? "ahead" : "late",
                           id == EVENT_TIMER_SET ? "ago" : "early");
        append_other(event, ", for ");
        break;
    case EVENT_CALLBACK_WORK:
        append_member(event, "", "callback", "");
        break;
    case EVENT_FAULT &DEBUGID_SUBCLASS_MASK:
        append_member(event, "", "kind", " at ");
        buffer_append_hex(event->out, event->arguments[0]);
        break;
    case EVENT_PATH &DEBUGID_SUBCLASS_MASK:
        if (!append_member(event, "\"", "path", "\""))
            buffer_printf(event->out, "unreadable at 0x%" PRIx64, event->arguments[2]);
        break;
    default:
        append_arguments(event);
        break;
    }
}

void event_describe(const struct decoder *decoder, const struct stream_record *record,
                    struct buffer *out)
{
    struct described event = {.decoder = decoder, .json = record->json, .out = out};
    members_read_arguments(span_member(record->json, "args"), event.arguments);

    uint32_t debugid = span_uint(span_member(record->json, "debugid"));
    bool is_end = (debugid & DEBUGID_FUNCTION_MASK) == EVENT_END;
    if (span_is(span_member(record->json, "source"), "program")) {
        if (!append_member(&event, "\"", "signpost", "\""))
            append_arguments(&event);
    } else if (is_end && (debugid & SUBCLASS_SYSCALL_MASK) == SUBCLASS_SYSCALL) {
        append_syscall_result(&event);
    } else if (is_end && (debugid & DEBUGID_CLASS_MASK) == CLASS_PROBE) {
        buffer_append_string(out, "= ");
        append_number(out, event.arguments[0]);
    } else {
        append_kernel_event(&event, debugid & DEBUGID_EVENT_MASK);
    }
    append_member(&event, "  \"", "string", "\"");
    event.json = span_member(record->json, "descriptor");
    append_member(&event, "  ", "name", "");
}
