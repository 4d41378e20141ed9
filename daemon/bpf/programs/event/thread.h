/* What happens to threads: scheduling, page faults, creation, exec, renaming and exit. */
#pragma once

#include "daemon/bpf/lib/event/interval.h"

#define STATE_UNINTERRUPTIBLE 0x2
#define STATE_STOPPED_OR_TRACED 0xc
#define STATE_DEAD 0x80
#define STATE_NO_LOAD 0x400 /* a kernel thread that is waiting for work */
#define STATE_FROZEN 0x8000

/* The thread's id as the creator sees it, or 0 if they may not know. Global, like the rest. */
__noinline __u32 visible_tid_of(__u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    if (!task_is_creators(task))
        return 0;
    return pid_in_namespace((__u64)BPF_CORE_READ(task, thread_pid), settings.creator_namespace);
}

/* Begins an event between the current thread and OTHER, whose id it puts in *TID. */
static __always_inline bool event_begin_with(struct event *event, __u32 debugid,
                                             struct task_struct *other, __u64 *tid)
{
    if (!event_begin(event, debugid))
        return false;
    const struct thread_mark *mark = event_classify(event, other, EVENT_FOR_TARGET);
    if (!event_in_scope(event))
        return false;
    event->other = address_of(other);
    event->facts.flags |= EVENT_HAS_OTHER;
    *tid = mark ? mark->visible_tid : visible_tid_of(event->other);
    return true;
}

static __always_inline __u64 priority_of(struct task_struct *task)
{
    /* A deadline task's is -1. */
    int priority = task->prio;
    return priority > 0 && (task->pid == 0 || task_is_creators(task)) ? priority : 0;
}

static __always_inline enum switch_reason switch_reason(bool preempted, __u32 state)
{
    if (preempted || state == 0)
        return SWITCH_PREEMPTED;
    if (state & STATE_DEAD)
        return SWITCH_EXITED;
    if (state & (STATE_STOPPED_OR_TRACED | STATE_FROZEN))
        return SWITCH_STOPPED;
    bool is_uninterruptible = (state & STATE_UNINTERRUPTIBLE) && !(state & STATE_NO_LOAD);
    return is_uninterruptible ? SWITCH_UNINTERRUPTIBLE : SWITCH_SLEEP;
}

EVENT_SOURCE("sched_switch", event_switch, bool preempted, struct task_struct *previous,
             struct task_struct *next, unsigned int state)
{
    struct event event;
    __u64 tid = 0;
    if (!event_begin_with(&event, EVENT_SWITCH, next, &tid))
        return 0;
    event_set_arguments(&event, switch_reason(preempted, state), tid, priority_of(previous),
                        priority_of(next));
    event_finish(&event, firing, IN_KERNEL_PENDING);
    return 0;
}

EVENT_SOURCE("sched_switch", event_idle, bool preempted, struct task_struct *previous,
             struct task_struct *next)
{
    struct event event;
    if ((previous->pid != 0 && next->pid != 0) ||
        !event_begin(&event, EVENT_IDLE | (next->pid == 0 ? EVENT_START : EVENT_END)))
        return 0;
    event_classify(&event, next, EVENT_FOR_TARGET);
    /* Idle times do not nest, and one whose end is out of scope must still be closed. */
    event.time = bpf_ktime_get_ns();
    event_track(&event, intervals_of_cpu(), 0);
    if (event_in_scope(&event))
        event_finish(&event, firing, IN_KERNEL_PENDING);
    return 0;
}

static __always_inline int on_wakeup(struct firing *firing, struct task_struct *task, bool is_new)
{
    struct event event;
    __u64 tid = 0;
    if (!event_begin_with(&event, EVENT_WAKEUP, task, &tid))
        return 0;
    __u32 cpu = BPF_CORE_READ(task, thread_info.cpu);
    event_set_arguments(&event, tid, priority_of(task), task_is_creators(task) ? cpu : 0, is_new);
    event_finish(&event, firing, IN_KERNEL_PENDING);
    return 0;
}

/* Unlike sched_wakeup, this always runs on the waker's CPU. */
EVENT_SOURCE("sched_waking", event_wakeup, struct task_struct *task)
{
    return on_wakeup(firing, task, false);
}

EVENT_SOURCE("sched_wakeup_new", event_first_wakeup, struct task_struct *task)
{
    return on_wakeup(firing, task, true);
}

EVENT_SOURCE("task_newtask", event_thread_new, struct task_struct *task, __u64 clone_flags)
{
    struct event event;
    __u64 tid = 0;
    if (!event_begin_with(&event, EVENT_THREAD_NEW, task, &tid))
        return 0;
    event_set_arguments(&event, tid, visible_tid_of(address_of(task->group_leader)),
                        (clone_flags & CLONE_THREAD) != 0, 0);
    event_finish(&event, firing, IN_KERNEL);
    return 0;
}

EVENT_SOURCE("sched_process_exec", event_exec, struct task_struct *task, int old_pid,
             struct linux_binprm *program)
{
    struct event event;
    if (!event_begin(&event, EVENT_EXEC) || !event_in_scope(&event))
        return 0;
    event_set_arguments(&event, visible_tid_of(bpf_get_current_task()), 0, 0, 0);
    event_set_text(&event, BPF_CORE_READ(program, filename), TEXT_KERNEL);
    event_finish(&event, firing, IN_KERNEL);
    return 0;
}

EVENT_SOURCE("sched_process_exit", event_thread_exit, struct task_struct *task)
{
    struct event event;
    if (!event_begin(&event, EVENT_THREAD_EXIT) || !event_in_scope(&event))
        return 0;
    event_set_arguments(&event, visible_tid_of(bpf_get_current_task()),
                        (__u32)BPF_CORE_READ(task, exit_code), 0, 0);
    event_finish(&event, firing, IN_KERNEL);
    return 0;
}

EVENT_SOURCE("task_rename", event_thread_rename, struct task_struct *task)
{
    struct event event;
    __u64 tid = 0;
    const char *name = NULL;
    if (!event_begin_with(&event, EVENT_THREAD_RENAME, task, &tid))
        return 0;
    /* Linux 6.1 does not let a program load an argument that points to characters. */
    bpf_probe_read_kernel(&name, sizeof(name), &ctx[1]);
    event_set_arguments(&event, tid, 0, 0, 0);
    event_set_text(&event, name, TEXT_KERNEL_NAME);
    event_finish(&event, firing, IN_KERNEL);
    return 0;
}

static __noinline int on_fault(struct firing *firing, __u64 *words)
{
    struct bpf_perf_event_data *context = (struct bpf_perf_event_data *)words;
    struct event event;
    if (!event_begin_on_target(&event, EVENT_FAULT))
        return 0;
    struct bpf_perf_event_data_kern *inner = (void *)context;
    bool in_kernel = arch_interrupted_kernel(context);
    __u64 ip = BPF_CORE_READ(inner, regs, ip);
    event_set_arguments(&event, BPF_CORE_READ(inner, data, addr), bpf_get_attach_cookie(context),
                        in_kernel ? kernel_address(ip) : ip, !in_kernel);
    event_finish(&event, firing, in_kernel ? IN_KERNEL : IN_USER_MODE);
    return 0;
}

/* Runs on the software events for minor and major faults; the cookie is 1 for major. */
SEC("perf_event")
int event_fault(void *context)
{
    return run_source(on_fault, context, true);
}
