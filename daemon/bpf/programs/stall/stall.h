/* Stalls. A thread's waits are added up in its task storage, for a whole syscall if it is in one,
 * and only a total over the threshold reaches the ring. */
#pragma once

#include "daemon/bpf/lib/stall/gil.h"
#include "daemon/bpf/lib/stall/hog.h"
#include "daemon/bpf/programs/stall/interrupt.h"
#include "daemon/bpf/programs/stall/partial.h"

/* A turn on a CPU under this share of the threshold makes no thread a hog. */
#define TURN_DIVISOR 128

#define TASK_UNINTERRUPTIBLE_STATE 0x2
#define TASK_IDLE_STATE 0x402

/* When the thread is switched back in, the memory is still that of the thread before it. */
static __always_inline void take_stack_early(struct raw_stall *stall, struct task_struct *task,
                                             const struct thread_mark *mark, __u64 now)
{
    enum no_user absence = user_side_absence(task);
    if (absence == NO_USER_NONE)
        stall->stack_times[STALL_ROLE_WAITER] = send_stack(mark->tid, STALL_ROLE_WAITER, now);
    else
        stall->user = (struct raw_user){.mode = RAW_USER_ABSENT, .no_user = absence};
}

static __always_inline void wait_begin(struct task_struct *task, bool preempted, __u64 now)
{
    const struct thread_mark *mark = task->flags & PF_EXITING ? NULL : target_mark(task);
    struct waiter *waiter = mark ? waiter_get(task) : NULL;
    if (!waiter)
        return;
    if (waiter->gil_goes_on && !gil_is_anothers(task, waiter->gil))
        gil_stall_abandon(now);
    if (!waiter->in_syscall)
        stall_begin(waiter, now, NO_SYSCALL);
    if (!stack_lasts(waiter) && waiter->stall.n_waits == 0)
        take_stack_early(&waiter->stall, task, mark, now);
    if (!preempted && (task->__state & TASK_IDLE_STATE) == TASK_UNINTERRUPTIBLE_STATE)
        waiter->stall.flags |= STALL_UNINTERRUPTIBLE;
    waiter->runnable_since = preempted || task->__state == 0 ? now : 0;
    waiter->queue_cpu = bpf_get_smp_processor_id();
    waiter->off_since = now;
}

static __always_inline void take_kernel_stack(struct waiter *waiter, struct task_struct *task,
                                              __u64 wait)
{
    struct raw_stall *stall = &waiter->stall;
    bool has_one = waiter->kernel_stack_wait != 0;
    if (wait <= waiter->kernel_stack_wait || !deserves_detail(stall, wait, has_one))
        return;
    stall_take_kernel_stack(stall, task);
    waiter->kernel_stack_wait = wait;
}

/* TASK is about to run, so its kernel stack still shows where it waited. */
static __always_inline void wait_end(struct task_struct *task, __u64 now)
{
    struct waiter *waiter = waiter_find(task);
    if (!waiter || waiter->off_since == 0 || waiter->off_since > now)
        return;
    struct raw_stall *stall = &waiter->stall;
    __u64 wait = now - waiter->off_since;
    __u64 since = waiter->runnable_since;
    /* The waker read the clock on another CPU. */
    __u64 runnable = since != 0 ? overlap(since, now, waiter->off_since) : 0;
    waiter->off_since = 0;

    take_kernel_stack(waiter, task, wait);
    if (runnable >= stall_threshold / TURN_DIVISOR &&
        deserves_detail(stall, wait, stall->hog.kind != PARTY_NONE)) {
        __u32 cpu = bpf_get_smp_processor_id();
        hog_find(stall, cpu, since, now);
        if (waiter->queue_cpu != cpu)
            hog_find(stall, waiter->queue_cpu, since, now);
    }
    stall->blocked += wait - runnable;
    stall->runnable += runnable;
    stall->n_waits++;
    if (!waiter->in_syscall && is_stall(stall))
        stall_end(stall, task, now, false);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(stall_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
    __u64 now = bpf_ktime_get_ns();
    turns_switch(previous, next, now, stall_threshold / TURN_DIVISOR);
    wait_begin(previous, preempted, now);
    wait_end(next, now);
    return 0;
}

/* A stall keeps the waker of its longest wait. If all were too short to be worth a stack, a later
 * thread takes its place once the stall is certain. */
static __always_inline bool replaces_waker(const struct waiter *waiter, __u64 wait)
{
    const struct raw_stall *stall = &waiter->stall;
    bool lacks_stack = stall->waker.kind == PARTY_THREAD && !stall->stack_times[STALL_ROLE_WAKER] &&
                       waiter->waker_wait < stall_threshold / DETAIL_DIVISOR;
    return wait > waiter->waker_wait || (lacks_stack && deserves_detail(stall, wait, false));
}

/* This runs in the waker's context. */
SEC("tp_btf/sched_waking")
int BPF_PROG(stall_waking, struct task_struct *task)
{
    struct waiter *waiter = waiter_find(task);
    if (!waiter || waiter->off_since == 0 || waiter->runnable_since != 0)
        return 0;
    const struct thread_mark *mark = target_mark(task);
    __u64 now = bpf_ktime_get_ns();
    __u64 wait = overlap(waiter->off_since, now, 0);
    waiter->runnable_since = now;
    if (!mark || !replaces_waker(waiter, wait))
        return 0;

    struct raw_stall *stall = &waiter->stall;
    struct task_struct *waker = bpf_get_current_task_btf();
    waiter->waker_wait = wait;
    stall->stack_times[STALL_ROLE_WAKER] = 0;
    stall->flags &= ~STALL_WAKER_EXITING;
    if (interrupt_describe(&stall->waker, waker->pid == 0))
        return 0;
    if (waker->flags & PF_EXITING)
        stall->flags |= STALL_WAKER_EXITING;
    party_describe_current(&stall->waker);
    if (stall->waker.kind == PARTY_THREAD && deserves_detail(stall, wait, false))
        stall->stack_times[STALL_ROLE_WAKER] = send_stack(mark->tid, STALL_ROLE_WAKER, now);
    return 0;
}

static __always_inline void note_queue(struct waiter *waiter, struct task_struct *task)
{
    waiter->queue_cpu = BPF_CORE_READ(task, thread_info.cpu);
    /* sched_waking comes first, but may come while the thread is still on its way out. */
    if (waiter->runnable_since == 0)
        waiter->runnable_since = bpf_ktime_get_ns();
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(stall_wakeup, struct task_struct *task)
{
    struct waiter *waiter = waiter_find(task);
    if (waiter && waiter->off_since != 0)
        note_queue(waiter, task);
    return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(stall_new_thread, struct task_struct *task)
{
    struct waiter *waiter = waiter_get(task);
    if (!waiter)
        return 0;
    note_queue(waiter, task);
    waiter->off_since = waiter->runnable_since;
    stall_begin(waiter, waiter->off_since, NO_SYSCALL);
    return 0;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(stall_syscall_entry, struct pt_regs *registers, long number)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct waiter *waiter = waiter_get(task);
    if (!waiter)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    if (settings.languages && gil_syscall_entry(now))
        return 0;
    waiter->in_syscall = true;
    stall_begin_syscall(waiter, task, now, number, arch_is_32bit(registers));
    if (waiter->gil)
        waiter->stall.flags |= STALL_GIL;
    waiter_hold_descriptor(waiter, task, false);
    return 0;
}

SEC("tp_btf/sys_exit")
int stall_syscall_exit(void *context)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct waiter *waiter = waiter_find(task);
    if (!waiter || !waiter->in_syscall ||
        ((waiter->stall.flags & STALL_GIL) && gil_syscall_exit(bpf_ktime_get_ns())))
        return 0;
    const struct thread_mark *mark = is_stall(&waiter->stall) ? target_mark(task) : NULL;
    if (mark) {
        __u64 now = bpf_ktime_get_ns();
        waiter_describe(waiter, task, mark->tid, now, false);
        stall_end(&waiter->stall, task, now, stack_lasts(waiter));
    }
    waiter->in_syscall = false;
    return 0;
}
