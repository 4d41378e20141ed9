#include "daemon/worker/analyse/details.h"

#include "proto/base/duration.h"
#include "proto/config/events/catalog.h"

#include <sys/param.h>

#define KPERF_KDEBUG_CONSTANTS_ONLY
#include "kperf/kdebug.h"

static const char *const vector_names[VECTOR_COUNT] = {
    [VECTOR_LOCAL_TIMER] = "local_timer",
    [VECTOR_RESCHEDULE] = "reschedule",
    [VECTOR_CALL_FUNCTION] = "call_function",
    [VECTOR_CALL_FUNCTION_SINGLE] = "call_function_single",
    [VECTOR_IRQ_WORK] = "irq_work",
};

static void put_text(struct record *record, const char *key, const struct raw_event *event,
                     size_t limit)
{
    const struct raw_paired_event *paired = (const struct raw_paired_event *)event;
    if ((event->flags & EVENT_HAS_TEXT) && paired->text_length >= 0)
        json_put_text(&record->text, key, paired->text, MIN((size_t)paired->text_length, limit));
}

/* A value that a JavaScript number cannot hold is in the arguments only. */
static void put_signed(struct record *record, const char *key, uint64_t value)
{
    if (value + DURATION_MAX <= 2 * DURATION_MAX)
        json_put_int(&record->text, key, (int64_t)value);
}

static void put_callback(struct record *record, uint64_t address)
{
    if (address != 0)
        record_put_symbol(record, "callback", HOLE_SYMBOL,
                          (struct location){record->kernel, address});
}

static void put_interrupt(struct record *record, const struct raw_event *event,
                          const struct tracker *tracker)
{
    json_put_string(&record->text, "handler", vector_names[event->detail]);
    put_text(record, "handler", event, SIZE_MAX);
    uint64_t ip = event->args[2];
    struct location place = {record->kernel, ip};
    if (event->args[3]) {
        const struct mapping *mapping =
            space_find(track_space(tracker, event->header.thread.pid), ip);
        place =
            mapping ? (struct location){mapping->module, ip - mapping->bias} : (struct location){0};
    }
    if (ip != 0 && place.module)
        record_put_symbol(record, "at", HOLE_SYMBOL_OFFSET, place);
}

static void put_kernel_details(struct record *record, const struct raw_event *event,
                               const struct tracker *tracker)
{
    const __u64 *arguments = event->args;
    switch (event->debugid & DEBUGID_EVENT_MASK) {
    case EVENT_IRQ:
        put_interrupt(record, event, tracker);
        break;
    case EVENT_SOFT_IRQ:
        json_put_string(&record->text, "handler", soft_irq_name(arguments[0]));
        break;
    case EVENT_TIMER_FIRED:
        put_signed(record, "lateness", arguments[0]);
        put_callback(record, arguments[1]);
        break;
    case EVENT_TIMER_SET:
        put_callback(record, arguments[1]);
        break;
    case EVENT_CALLBACK_WORK:
    case EVENT_CALLBACK_TIMER:
    case EVENT_CALLBACK_HRTIMER:
        put_callback(record, arguments[0]);
        break;
    case EVENT_FAULT:
        json_put_string(&record->text, "kind", arguments[1] ? "major" : "minor");
        break;
    case EVENT_SWITCH:
        json_put_string(&record->text, "reason", switch_reason_names[arguments[0]]);
        break;
    case EVENT_PATH:
    case EVENT_EXEC:
        put_text(record, "path", event, SIZE_MAX);
        break;
    case EVENT_THREAD_RENAME:
        put_text(record, "new_comm", event, THREAD_NAME_SIZE - 1);
        break;
    default:
        break;
    }
}

void details_put(struct record *record, const struct raw_event *event,
                 const struct tracker *tracker)
{
    bool is_syscall = (event->debugid & SUBCLASS_SYSCALL_MASK) == SUBCLASS_SYSCALL;
    if (event->flags & EVENT_FROM_PROGRAM)
        put_text(record, "signpost", event, KPERF_SIGNPOST_NAME_MAX);
    else if (event->flags & EVENT_HAS_RESULT)
        put_signed(record, "ret", event->args[is_syscall ? 1 : 0]);
    else
        put_kernel_details(record, event, tracker);
    if ((event->debugid & DEBUGID_CLASS_MASK) == CLASS_PROBE &&
        !(event->flags & EVENT_FROM_PROGRAM))
        put_text(record, "string", event, event->detail > 0 ? event->detail - 1 : SIZE_MAX);
}
