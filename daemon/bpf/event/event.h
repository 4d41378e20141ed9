/* The path of one event. A source calls event_begin(), fills in the arguments, and calls
 * event_finish(), which judges the event, records it and runs the actions that it triggers. */
#pragma once

#include "daemon/bpf/action.h"
#include "daemon/bpf/event/judge.h"

#define TEXT_SHORT_BYTES 32
#define TEXT_USUAL_BYTES 264
#define TEXT_PATH_BYTES 4096

enum text_place {
    TEXT_KERNEL_NAME, /* at most TEXT_SHORT_BYTES */
    TEXT_KERNEL,
    TEXT_USER,
};

/* How a trigger takes the user side of its sample. */
enum event_context {
    IN_KERNEL,
    IN_KERNEL_PENDING,
    IN_SYSCALL_EXIT,
    IN_USER_MODE,
};

struct event {
    struct event_facts facts;
    __u64 time;
    __u64 end_args[EVENT_ARGUMENTS]; /* an end's own; any other event's are in the facts */
    struct thread_mark *mark;        /* null unless the current thread is a target */
    __u64 other;                     /* the address of the other thread's task */
    const void *text;
    __u32 text_place;
    __u32 vector;
};

static __always_inline bool event_is_wanted(__u32 debugid)
{
    __u32 type = debugid >> 16;
    const struct event_table *table = &event_settings.tables[event_settings.active & 1];
    return settings.running && (table->typefilter[type / 8] & (1 << type % 8));
}

/* Returns the mark of TASK if that is a target, and adds FLAG to EVENT's if so. */
static __always_inline struct thread_mark *event_classify(struct event *event,
                                                          struct task_struct *task, __u32 flag)
{
    struct thread_mark *mark = target_mark(task);
    if (mark) {
        event->facts.flags |= flag;
        return mark;
    }
    if (settings.target_kind == TARGET_ALL || event_table_of(&event->facts)->everywhere) {
        const struct thread_mark *other = task->pid != 0 ? mark_find(task) : NULL;
        if (other && other->admission == ADMISSION_EXCLUDED)
            event->facts.flags |= EVENT_OF_PROFILER;
    }
    return NULL;
}

/* Returns whether any rule may want an event of this class and subclass. */
static __always_inline bool event_begin(struct event *event, __u32 debugid)
{
    if (!event_is_wanted(debugid))
        return false;
    struct task_struct *task = bpf_get_current_task_btf();
    *event = (struct event){.facts = {.debugid = debugid, .table = event_settings.active}};
    event->mark = event_classify(event, task, EVENT_ON_TARGET);
    if (task->pid == 0 && settings.target_kind == TARGET_ALL && !settings.restricted)
        event->facts.flags |= EVENT_ON_IDLE;
    return true;
}

/* Whether to go on, now that the event's threads are known. If so, it reads the clock. */
static __always_inline bool event_in_scope(struct event *event)
{
    __u32 flags = event->facts.flags;
    if (!(flags & (EVENT_ON_TARGET | EVENT_FOR_TARGET)) &&
        ((flags & EVENT_OF_PROFILER) ||
         !((flags & EVENT_ON_IDLE) || event_table_of(&event->facts)->everywhere)))
        return false;
    event->time = bpf_ktime_get_ns();
    return true;
}

/* For the events that only a target's own thread can have. */
static __always_inline bool event_begin_on_target(struct event *event, __u32 debugid)
{
    return event_begin(event, debugid) && event->mark && event_in_scope(event);
}

static __always_inline void event_set_arguments(struct event *event, __u64 first, __u64 second,
                                                __u64 third, __u64 fourth)
{
    __u64 *arguments = event_is_end(&event->facts) ? event->end_args : event->facts.fields;
    arguments[0] = first;
    arguments[1] = second;
    arguments[2] = third;
    arguments[3] = fourth;
}

static __always_inline void event_set_result(struct event *event, __u64 result)
{
    event->facts.fields[FIELD_RESULT] = result;
    event->facts.flags |= EVENT_HAS_RESULT;
}

static __always_inline void event_set_text(struct event *event, const void *text,
                                           enum text_place place)
{
    event->text = text;
    event->text_place = place;
    event->facts.flags |= EVENT_HAS_TEXT;
}

/* An argument that holds a kernel address: an unprivileged creator gets 0, conditions included. */
static __always_inline __u64 kernel_address(__u64 address)
{
    return settings.restricted ? 0 : address;
}

/* Global, so that it is verified once. */
__noinline int event_identify(struct raw_thread *thread, __u64 task)
{
    if (thread)
        thread_identify(thread, (struct task_struct *)task);
    return 0;
}

/* Global functions take no kernel pointers, so they get the address as a number. */
static __always_inline __u64 address_of(const void *pointer)
{
    __u64 address = 0;
    bpf_probe_read_kernel(&address, sizeof(address), &pointer);
    return address;
}

static __always_inline void raw_event_fill(struct raw_event *raw, const struct event *event)
{
    struct task_struct *task = bpf_get_current_task_btf();
    raw->header.time = event->time;
    raw->header.kind = RAW_EVENT;
    raw->header.cpu = bpf_get_smp_processor_id();
    raw->header.task = task->pid;
    if (event->mark)
        thread_describe(&raw->header.thread, task, event->mark);
    else
        event_identify(&raw->header.thread, bpf_get_current_task());
    raw->debugid = event->facts.debugid;
    raw->flags = event->facts.flags;
    __builtin_memcpy(raw->args, event_is_end(&event->facts) ? event->end_args : event->facts.fields,
                     sizeof(raw->args));
    raw->duration = event->facts.fields[FIELD_DURATION];
    raw->losses = losses[LOSS_BUFFER_FULL];
    raw->vector = event->vector;
}

/* Returns null if the ring is full, and sets *FILLED if the text may not have fitted. */
static __always_inline struct raw_paired_event *reserve_with_text(const struct event *event,
                                                                  const __u32 size, bool *filled)
{
    struct raw_paired_event *raw = bpf_ringbuf_reserve(&ring, sizeof(*raw) + size, 0);
    if (!raw)
        return NULL;
    long length = event->text_place == TEXT_USER
                      ? bpf_probe_read_user_str(raw->text, size, event->text)
                      : bpf_probe_read_kernel_str(raw->text, size, event->text);
    raw->text_length = length > 0 ? length - 1 : -1;
    *filled = length == size;
    return raw;
}

static __always_inline struct raw_paired_event *reserve_paired(const struct event *event)
{
    bool filled = false;
    struct raw_paired_event *raw = NULL;
    if (!event->text) {
        raw = bpf_ringbuf_reserve(&ring, sizeof(*raw), 0);
        if (raw)
            raw->text_length = -1;
        return raw;
    }
    if (event->text_place == TEXT_KERNEL_NAME)
        return reserve_with_text(event, TEXT_SHORT_BYTES, &filled);
    raw = reserve_with_text(event, TEXT_USUAL_BYTES, &filled);
    if (!raw || !filled)
        return raw;
    ring_discard(raw);
    return reserve_with_text(event, TEXT_PATH_BYTES, &filled);
}

/* Returns whether the ring had room. */
static __noinline int event_record(const struct event *event)
{
    struct raw_event *raw = NULL;
    if (event->facts.flags & (EVENT_HAS_OTHER | EVENT_HAS_TEXT)) {
        struct raw_paired_event *paired = reserve_paired(event);
        __u64 other = event->other;
        if (paired && other) {
            event_identify(&paired->other, other);
            paired->other_task = BPF_CORE_READ((struct task_struct *)other, pid);
        }
        raw = (struct raw_event *)paired;
    } else {
        raw = bpf_ringbuf_reserve(&ring, sizeof(*raw), 0);
    }
    if (!raw) {
        count_loss(LOSS_BUFFER_FULL);
        return false;
    }
    raw_event_fill(raw, event);
    ring_submit(raw);
    return true;
}

struct firing {
    struct moment moment;
    __u64 actions_run;
    __u32 triggers;
    __u32 table;
};

static long fire_trigger(__u64 index, struct firing *firing)
{
    index &= TRIGGERS_MAX - 1;
    if (!(firing->triggers & (1U << index)))
        return 0;
    const struct event_trigger *trigger = &event_settings.tables[firing->table & 1].triggers[index];
    __u64 action = trigger->action;
    if ((firing->actions_run >> (action & 63)) & 1)
        return 0;
    if (trigger->max_rate > 0 && !rate_allows(index, trigger->max_rate, firing->moment.time))
        return 0;
    firing->actions_run |= 1UL << (action & 63);
    action_run(&firing->moment, action);
    return 0;
}

/* Runs each action of the triggers that matched once. WEIGHT is 0 but for a counter. */
static __always_inline void event_fire(const struct event *event, void *context,
                                       enum event_context where, __u64 weight)
{
    struct firing firing = {.triggers = event->facts.triggers, .table = event->facts.table};
    if (!firing.triggers ||
        !moment_begin(&firing.moment, context, weight > 0 ? TRIGGER_COUNTER : TRIGGER_KDEBUG))
        return;
    firing.moment.time = event->time;
    firing.moment.weight = weight ?: 1;
    firing.moment.debugid = event->facts.debugid;
    firing.moment.in_kernel = where != IN_USER_MODE;
    firing.moment.prefers_pend = where == IN_KERNEL_PENDING || where == IN_SYSCALL_EXIT;
    firing.moment.returning = where == IN_SYSCALL_EXIT;
    bpf_loop(event_table_of(&event->facts)->n_triggers, fire_trigger, &firing, 0);
}

static __always_inline void event_finish(struct event *event, void *context,
                                         enum event_context where)
{
    event_judge(&event->facts);
    if (event->facts.flags & EVENT_RECORDED)
        event_record(event);
    event_fire(event, context, where, 0);
}
