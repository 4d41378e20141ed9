/* The path of one event. A source calls event_begin(), fills in the arguments, and calls
 * event_finish(), which judges the event, records it and prepares the actions that it triggers. */
#pragma once

#include "daemon/bpf/lib/event/fire.h"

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
    __u32 detail;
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
    if (task->pid == 0 && settings.target_kind == TARGET_ALL && !is_restricted)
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
    return is_restricted ? 0 : address;
}

/* Global, so that it is verified once. */
__noinline int event_identify(struct raw_thread *thread, __u64 task)
{
    if (thread)
        thread_identify(thread, (struct task_struct *)task);
    return 0;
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
    else if (event->facts.flags & EVENT_WRITTEN)
        event_identify(&raw->header.thread, bpf_get_current_task());
    else
        raw->header.thread = (struct raw_thread){0};
    raw->debugid = event->facts.debugid;
    raw->flags = event->facts.flags;
    __builtin_memcpy(raw->args, event_is_end(&event->facts) ? event->end_args : event->facts.fields,
                     sizeof(raw->args));
    raw->duration = event->facts.fields[FIELD_DURATION];
    raw->losses = losses[LOSS_BUFFER_FULL];
    raw->detail = event->detail;
}

/* Each reservation is tested for null once only, or Linux 6.1 takes it to have leaked. */
static __noinline int submit_paired(struct raw_paired_event *raw, const struct event *event)
{
    __u64 other = event->other;
    if (other) {
        event_identify(&raw->other, other);
        raw->other_task = BPF_CORE_READ((struct task_struct *)other, pid);
    }
    raw_event_fill(&raw->event, event);
    ring_submit(raw);
    return 0;
}

enum recording {
    RECORDING_DONE,
    RECORDING_NO_ROOM,
    RECORDING_TEXT_TOO_LONG,
};

static __always_inline enum recording record_with_text(const struct event *event, const __u32 size)
{
    struct raw_paired_event *raw = bpf_ringbuf_reserve(&ring, sizeof(*raw) + size, 0);
    if (!raw)
        return RECORDING_NO_ROOM;
    long length = 0;
    if (size > 0)
        length = event->text_place == TEXT_USER
                     ? bpf_probe_read_user_str(raw->text, size, event->text)
                     : bpf_probe_read_kernel_str(raw->text, size, event->text);
    if (size == TEXT_USUAL_BYTES && length == size) {
        ring_discard(raw);
        return RECORDING_TEXT_TOO_LONG;
    }
    raw->text_length = length > 0 ? length - 1 : -1;
    submit_paired(raw, event);
    return RECORDING_DONE;
}

static __always_inline enum recording record_paired(const struct event *event)
{
    if (!event->text)
        return record_with_text(event, 0);
    if (event->text_place == TEXT_KERNEL_NAME)
        return record_with_text(event, TEXT_SHORT_BYTES);
    enum recording outcome = record_with_text(event, TEXT_USUAL_BYTES);
    return outcome == RECORDING_TEXT_TOO_LONG ? record_with_text(event, TEXT_PATH_BYTES) : outcome;
}

static __always_inline enum recording record_plain(const struct event *event)
{
    struct raw_event *raw = bpf_ringbuf_reserve(&ring, sizeof(*raw), 0);
    if (!raw)
        return RECORDING_NO_ROOM;
    raw_event_fill(raw, event);
    ring_submit(raw);
    return RECORDING_DONE;
}

/* Returns whether the ring had room. An event that is only measured needs no names, and finding
 * them would double its cost. */
static __noinline int event_record(const struct event *event)
{
    __u32 flags = event->facts.flags;
    bool is_paired = (flags & EVENT_WRITTEN) && (flags & (EVENT_HAS_OTHER | EVENT_HAS_TEXT));
    if ((is_paired ? record_paired(event) : record_plain(event)) == RECORDING_DONE)
        return true;
    count_loss(LOSS_BUFFER_FULL);
    return false;
}

/* Leaves in FIRING the actions of the triggers that the judged EVENT matched. */
static __always_inline void event_prepare_actions(const struct event *event, struct firing *firing,
                                                  enum event_context where)
{
    struct thread_mark *mark = event->mark;
    if (!event->facts.triggers || !mark)
        return;
    __u8 weighs = event->facts.extras.weight;
    firing->actions = triggers_to_actions(event->facts.table, event->facts.triggers, event->time);
    firing->moment = (struct moment){
        .context = firing->moment.context,
        .task = bpf_get_current_task_btf(),
        .mark = mark,
        .time = event->time,
        .weight = weighs ? event_field(&event->facts, weighs) : 1,
        .weighs = weighs,
        .debugid = event->facts.debugid,
        .trigger = TRIGGER_KDEBUG,
        .in_kernel = where != IN_USER_MODE,
        .prefers_pend = where == IN_KERNEL_PENDING || where == IN_SYSCALL_EXIT,
        .returning = where == IN_SYSCALL_EXIT,
    };
}

/* Only a probe can be asked for one. */
static __always_inline void event_take_string(struct event *event)
{
    struct event_extras extras = event->facts.extras;
    if (!extras.string)
        return;
    event_set_text(event, (const void *)event_field(&event->facts, extras.string), TEXT_USER);
    if (extras.string_length)
        event->detail =
            smaller_of((__u32)event_field(&event->facts, extras.string_length), TEXT_PATH_BYTES) +
            1;
}

static __always_inline void event_finish(struct event *event, struct firing *firing,
                                         enum event_context where)
{
    event_judge(&event->facts);
    if (where == IN_USER_MODE)
        event_take_string(event);
    if (event->facts.flags & EVENT_RECORDED)
        event_record(event);
    event_prepare_actions(event, firing, where);
}
