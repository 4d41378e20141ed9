/* Tells the capturer which threads to open perf events on, and keeps track of which of them have
 * inherited the session's uprobes. */
#pragma once

#include "daemon/bpf/lib/event/judge.h"
#include "daemon/bpf/lib/target.h"

#define SIGNAL_TRAP 5

/* Before Linux 6.2: the contexts of hardware and of software events. */
struct task_struct___two_contexts {
    struct perf_event_context *perf_event_ctxp[2];
} KERNEL_TYPE;

/* At a switch between two threads with the same inherited events, the kernel may trade their events
 * instead of stopping and starting them. A uprobe is in force for the thread that its event was
 * made for, so the first of the two to exit takes the other's away. Returns that thread, or null.
 */
static __always_inline struct task_struct *traded_with(struct task_struct *task)
{
    struct task_struct___two_contexts *older = (void *)task;
    struct perf_event_context *context = bpf_core_field_exists(older->perf_event_ctxp[1])
                                             ? BPF_CORE_READ(older, perf_event_ctxp[1])
                                             : BPF_CORE_READ(task, perf_event_ctxp);
    __u64 head = (__u64)context + bpf_core_field_offset(struct perf_event_context, event_list);
    __u64 first = 0;
    bpf_probe_read_kernel(&first, sizeof(first), (void *)head);
    struct perf_event *event =
        (void *)(first - bpf_core_field_offset(struct perf_event, event_entry));
    struct task_struct *owner = context && first != head ? BPF_CORE_READ(event, hw.target) : NULL;
    return (__u64)owner != address_of(task) ? owner : NULL;
}

/* Threads share their probes, so a process is safe while its first thread has events of its own. */
static __always_inline bool trade_loses_probes(struct task_struct *task, struct task_struct *other)
{
    struct task_struct *leader = task->group_leader;
    const struct thread_mark *mark = mark_find(leader);
    return BPF_CORE_READ(other, tgid) != task->tgid || !mark || !mark->probes_coming ||
           (leader->flags & PF_EXITING);
}

/* The mark of a thread that is a target, or will be at its next exec. */
static __always_inline struct thread_mark *mark_to_list(struct task_struct *task)
{
    if (!task || (task->flags & PF_EXITING))
        return NULL;
    struct thread_mark *mark = mark_find(task);
    if (!mark || mark->admission != ADMISSION_AT_EXEC)
        mark = mark_admit(task);
    return mark && mark->tid != 0 ? mark : NULL;
}

static __always_inline bool list_thread(struct bpf_iter__task *context,
                                        const struct thread_mark *mark)
{
    struct listed_thread line = {mark->tid, mark->probes_held};
    return bpf_seq_write(context->meta->seq, &line, sizeof(line)) == 0;
}

SEC("iter/task")
int list_target_threads(struct bpf_iter__task *context)
{
    const struct thread_mark *mark = mark_to_list(context->task);
    if (mark)
        list_thread(context, mark);
    return 0;
}

/* A thread counts as having its uprobes only at the next listing, when they have been opened. So
 * one that it makes in between is listed too. */
SEC("iter/task")
int list_unprobed_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread_mark *mark = task ? mark_to_list(task) : NULL;
    if (!mark)
        return 0;
    struct task_struct *other = traded_with(task);
    if ((BPF_CORE_READ(other, flags) & PF_EXITING) && trade_loses_probes(task, other))
        event_settings.has_unprobed = true;
    if (mark->probes_coming > mark->probes_held)
        mark->probes_held = mark->probes_coming;
    /* When its buffer is full, the kernel comes to the same task again. */
    if (mark->probes_held != event_settings.latest_probe && list_thread(context, mark))
        mark->probes_coming = event_settings.latest_probe;
    return 0;
}

/* These are attached after the programs that mark threads, and so run after them. */
SEC("tp_btf/task_newtask")
int BPF_PROG(probes_pass_on, struct task_struct *task)
{
    const struct thread_mark *parent = mark_find(bpf_get_current_task_btf());
    struct thread_mark *child = mark_find(task);
    if (parent && child)
        child->probes_held = parent->probes_held;
    return 0;
}

/* The kernel takes a thread's perf events away when an exec gives it privileges. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(probes_follow_exec, struct task_struct *task)
{
    struct thread_mark *mark = target_mark(task);
    if (mark && !is_dumpable(task, BPF_CORE_READ(task, mm)))
        event_settings.has_unprobed = true;
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(probes_follow_exit, struct task_struct *task)
{
    const struct thread_mark *mark = target_mark(task);
    if (mark && exit_signal_of(task) == SIGNAL_TRAP)
        event_settings.trapped_pid = mark->visible_pid;
    struct task_struct *other = mark ? traded_with(task) : NULL;
    if (other && trade_loses_probes(task, other))
        event_settings.has_unprobed = true;
    return 0;
}
