#include "proto/config/events/catalog.h"

#include "proto/base/text.h"
#include "proto/config/events/counter.h"
#include "proto/config/events/syscalls.h"

#include <linux/perf_event.h>

#define EVENT(id) DEBUGID_EVENT_MASK, (id)
#define SUBCLASS(id) DEBUGID_SUBCLASS_MASK, (DEBUGID_SUBCLASS_MASK & (id))
#define CLASS(id) DEBUGID_CLASS_MASK, (id)

static const struct catalog_entry catalog[] = {
    {"syscall", SUBCLASS_SYSCALL_MASK, SUBCLASS_SYSCALL, "any syscall", .has_ends = true},
    {"path", EVENT(EVENT_PATH), "a path that a syscall is given"},
    {"sched", SUBCLASS(EVENT_SWITCH), "any scheduler event", .has_ends = true},
    {"sched:switch", EVENT(EVENT_SWITCH), "a CPU changes threads"},
    {"sched:wakeup", EVENT(EVENT_WAKEUP), "a thread is made runnable"},
    {"sched:idle", EVENT(EVENT_IDLE), "a CPU has nothing to run", .has_ends = true},
    {"irq", SUBCLASS(EVENT_IRQ), "any interrupt", .has_ends = true},
    {"irq:hard", EVENT(EVENT_IRQ), "a device's or a CPU's interrupt", .has_ends = true},
    {"irq:soft", EVENT(EVENT_SOFT_IRQ), "a soft interrupt", .has_ends = true},
    {"timer", SUBCLASS(EVENT_TIMER_FIRED), "any event of a high-resolution timer"},
    {"timer:fired", EVENT(EVENT_TIMER_FIRED), "a timer fires, with its lateness"},
    {"timer:set", EVENT(EVENT_TIMER_SET), "a timer is set"},
    {"fault", EVENT(EVENT_FAULT), "a page fault, minor or major"},
    {"callback", SUBCLASS(EVENT_CALLBACK_WORK), "any deferred kernel work", .has_ends = true},
    {"callback:work", EVENT(EVENT_CALLBACK_WORK), "an item of a work queue", .has_ends = true},
    {"callback:timer", EVENT(EVENT_CALLBACK_TIMER), "a timer's callback", .has_ends = true},
    {"callback:hrtimer", EVENT(EVENT_CALLBACK_HRTIMER), "a high-resolution timer's callback",
     .has_ends = true},
    {"thread", CLASS(CLASS_THREAD), "a thread's creation, exec, renaming or exit"},
    {"thread:new", EVENT(EVENT_THREAD_NEW), "a thread or a process is created"},
    {"exec", EVENT(EVENT_EXEC), "a process has loaded a new program"},
    {"thread:exit", EVENT(EVENT_THREAD_EXIT), "a thread exits"},
    {"thread:rename", EVENT(EVENT_THREAD_RENAME), "a thread is renamed"},
    {"program", CLASS(CLASS_PROGRAM), "any event in the class meant for programs",
     .from_programs = true, .has_ends = true},
    {"signpost", SUBCLASS(EVENT_SIGNPOST), "a program's named interval", .from_programs = true,
     .has_ends = true},
};

const char *const event_function_names[EVENT_FUNCTION_COUNT] = {
    [EVENT_NONE] = "none",
    [EVENT_START] = "start",
    [EVENT_END] = "end",
};

const char *const switch_reason_names[SWITCH_REASON_COUNT] = {
    [SWITCH_PREEMPTED] = "preempted",
    [SWITCH_SLEEP] = "sleep",
    [SWITCH_UNINTERRUPTIBLE] = "uninterruptible",
    [SWITCH_STOPPED] = "stopped",
    [SWITCH_EXITED] = "exited",
};

const char *soft_irq_name(unsigned number)
{
    static const char *const names[] = {"hi",       "timer",   "net_tx", "net_rx",  "block",
                                        "irq_poll", "tasklet", "sched",  "hrtimer", "rcu"};
    return number < ARRAY_LENGTH(names) ? names[number] : "unknown";
}

const struct catalog_entry *catalog_find(const char *name)
{
    ARRAY_FOREACH (entry, catalog, ARRAY_LENGTH(catalog))
        if (text_equal(entry->name, name))
            return entry;
    return NULL;
}

static void append_syscall_name(struct buffer *out, uint32_t debugid)
{
    bool is_32bit = (debugid & DEBUGID_SUBCLASS_MASK) == SUBCLASS_SYSCALL_32;
    const char *name = syscall_name(DEBUGID_CODE(debugid), is_32bit);
    buffer_append_string(out, "syscall:");
    if (name)
        buffer_append_string(out, name);
    else
        buffer_append_uint(out, DEBUGID_CODE(debugid));
}

void catalog_append_name(struct buffer *out, uint32_t debugid)
{
    uint32_t event = debugid & DEBUGID_EVENT_MASK;
    if ((event & SUBCLASS_SYSCALL_MASK) == SUBCLASS_SYSCALL) {
        append_syscall_name(out, event);
        return;
    }
    ARRAY_FOREACH (entry, catalog, ARRAY_LENGTH(catalog)) {
        bool is_single = entry->mask == DEBUGID_EVENT_MASK || entry->value == EVENT_SIGNPOST;
        if (is_single && entry->value == event) {
            buffer_append_string(out, entry->name);
            return;
        }
    }
    buffer_printf(out, "0x%08x", event);
}

static const char *describe_counter(uint32_t type)
{
    if (type == PERF_TYPE_SOFTWARE)
        return "software counter";
    return type == PERF_TYPE_HARDWARE ? "hardware counter" : "cache counter";
}

void catalog_visit(catalog_visitor *visit, void *user)
{
    char name[64];
    ARRAY_FOREACH (entry, catalog, ARRAY_LENGTH(catalog))
        visit(entry->name, entry->summary, user);

    size_t n_counters = 0;
    const struct counter_name *counters = counter_names(&n_counters);
    ARRAY_FOREACH (counter, counters, n_counters) {
        snprintf(name, sizeof(name), "perf:%s", counter->name);
        visit(name, describe_counter(counter->type), user);
    }

    for (int is_32bit = 0; is_32bit <= 1; is_32bit++) {
        for (uint32_t number = 0; number <= SYSCALL_NAMED_MAX; number++) {
            const char *call = syscall_name(number, is_32bit);
            if (!call || (is_32bit && syscall_number(call, false) >= 0))
                continue;
            snprintf(name, sizeof(name), "syscall:%s", call);
            visit(name, is_32bit ? "32-bit syscall" : "syscall", user);
        }
    }
}
