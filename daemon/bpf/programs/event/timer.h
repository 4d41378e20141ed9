/* The kernel's timers, and its other deferred work. */
#pragma once

#include "daemon/bpf/lib/event/interval.h"

#define SLEEPERS_MAX 8192

/* The targets that have slept on a timer, from their address to their id. A timer leads only to a
 * bare address, with which a mark cannot be looked up. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, SLEEPERS_MAX);
    __type(key, __u64);
    __type(value, int);
} sleepers SEC(".maps");

/* For any other kind of timer this is whatever follows it in memory. */
static __always_inline __u64 sleeper_of(struct hrtimer *timer)
{
    return (__u64)BPF_CORE_READ((struct hrtimer_sleeper *)timer, task);
}

/* The tracepoint's own time is a pointer in some kernels and a value in others. */
static __always_inline __s64 time_past_deadline(struct hrtimer *timer, __u64 now)
{
    return now + BPF_CORE_READ(timer, base, offset) - BPF_CORE_READ(timer, node.expires);
}

static __always_inline __u64 callback_of(struct hrtimer *timer)
{
    return kernel_address((__u64)BPF_CORE_READ(timer, function));
}

EVENT_SOURCE("hrtimer_start", event_timer_set, struct hrtimer *timer)
{
    struct event event;
    if (!event_begin(&event, EVENT_TIMER_SET) || !event_in_scope(&event))
        return 0;
    __u64 current = bpf_get_current_task();
    int id = (int)bpf_get_current_pid_tgid();
    if (event.mark && sleeper_of(timer) == current) {
        const int *known = bpf_map_lookup_elem(&sleepers, &current);
        if (!known || *known != id)
            bpf_map_update_elem(&sleepers, &current, &id, BPF_ANY);
    }
    __s64 slack = BPF_CORE_READ(timer, node.expires) - BPF_CORE_READ(timer, _softexpires);
    event_set_arguments(&event, -time_past_deadline(timer, event.time), callback_of(timer), slack,
                        0);
    event_finish(&event, firing, IN_KERNEL);
    return 0;
}

EVENT_SOURCE("hrtimer_expire_entry", event_timer_fired, struct hrtimer *timer)
{
    struct event event;
    if (!event_begin(&event, EVENT_TIMER_FIRED))
        return 0;
    __u64 sleeper = sleeper_of(timer);
    const int *id = bpf_map_lookup_elem(&sleepers, &sleeper);
    struct task_struct *task = (struct task_struct *)sleeper;
    if (id && *id == BPF_CORE_READ(task, pid) && task_is_creators(task)) {
        event.other = sleeper;
        event.facts.flags |= EVENT_HAS_OTHER | EVENT_FOR_TARGET;
    }
    if (!event_in_scope(&event))
        return 0;
    event_set_arguments(&event, time_past_deadline(timer, event.time), callback_of(timer),
                        BPF_CORE_READ(timer, is_soft), 0);
    event_finish(&event, firing, IN_KERNEL);
    return 0;
}

/* A callback may free its own timer or work item, so an end takes FUNCTION from its start. */
static __always_inline int on_callback(struct firing *firing, const __u32 debugid,
                                       const void *function)
{
    struct event event;
    if (!event_begin(&event, debugid) || !event_in_scope(&event))
        return 0;
    bool may_sleep = (debugid & DEBUGID_EVENT_MASK) == EVENT_CALLBACK_WORK;
    event.facts.fields[0] = kernel_address((__u64)function);
    event_track(&event, may_sleep ? intervals_of_thread() : intervals_of_cpu(), 0);
    event.end_args[0] = event.facts.fields[0];
    event_finish(&event, firing, IN_KERNEL);
    return 0;
}

EVENT_SOURCE("workqueue_execute_start", event_work_start, struct work_struct *work)
{
    return on_callback(firing, EVENT_CALLBACK_WORK | EVENT_START, BPF_CORE_READ(work, func));
}

EVENT_SOURCE("workqueue_execute_end", event_work_end)
{
    return on_callback(firing, EVENT_CALLBACK_WORK | EVENT_END, NULL);
}

EVENT_SOURCE("timer_expire_entry", event_timer_start, struct timer_list *timer)
{
    return on_callback(firing, EVENT_CALLBACK_TIMER | EVENT_START, BPF_CORE_READ(timer, function));
}

EVENT_SOURCE("timer_expire_exit", event_timer_end)
{
    return on_callback(firing, EVENT_CALLBACK_TIMER | EVENT_END, NULL);
}

EVENT_SOURCE("hrtimer_expire_entry", event_hrtimer_start, struct hrtimer *timer)
{
    return on_callback(firing, EVENT_CALLBACK_HRTIMER | EVENT_START,
                       BPF_CORE_READ(timer, function));
}

EVENT_SOURCE("hrtimer_expire_exit", event_hrtimer_end)
{
    return on_callback(firing, EVENT_CALLBACK_HRTIMER | EVENT_END, NULL);
}
