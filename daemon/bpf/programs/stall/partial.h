/* The waits that a session sees only part of, because they began before it or outlast it. */
#pragma once

#include "daemon/bpf/lib/stall/resume.h"

/* At the start: counts each blocked thread's wait from now. */
SEC("iter/task")
int stall_adopt(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct waiter *waiter = task && task->__state != 0 ? waiter_get(task) : NULL;
    if (!waiter || waiter->off_since != 0 || (task->flags & PF_EXITING))
        return 0;
    struct pt_regs *registers = arch_user_registers(task);
    enum no_user absence = user_side_absence(task);
    __u64 now = bpf_ktime_get_ns();
    waiter->in_syscall = absence == NO_USER_NONE && arch_in_syscall(registers);
    if (waiter->in_syscall)
        stall_begin_syscall(waiter, task, now, arch_syscall_number(registers),
                            arch_is_32bit(registers));
    else
        stall_begin(waiter, now, NO_SYSCALL);
    waiter->stall.flags |= STALL_BEGAN_EARLIER;
    if (absence != NO_USER_NONE)
        waiter->stall.user = (struct raw_user){.mode = RAW_USER_ABSENT, .no_user = absence};
    waiter->runnable_since = 0;
    waiter->off_since = now;
    return 0;
}

static __always_inline bool take_remote_stack(struct task_struct *task,
                                              const struct thread_mark *mark, __u64 now,
                                              struct raw_user *user)
{
    *user = (struct raw_user){.mode = RAW_USER_ABSENT, .no_user = user_side_absence(task)};
    if (user->no_user != NO_USER_NONE)
        return true;
    struct raw_capture *capture =
        capture_take(task, mark, now, 0, SAMPLER_BIT(SAMPLER_USTACK), true);
    if (!capture)
        return false;
    ring_submit(capture);
    user->mode = RAW_USER_CAPTURED;
    return true;
}

/* At the end, when target_mark() no longer answers: reads each blocked thread where it waits. */
SEC("iter.s/task")
int stall_report_unfinished(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    const struct thread_mark *mark = task ? mark_find(task) : NULL;
    struct waiter *waiter = mark ? waiter_find(task) : NULL;
    if (!waiter || mark->admission != ADMISSION_TARGET || task->__state == 0 ||
        (task->flags & PF_EXITING) || !task_is_creators(task))
        return 0;
    struct raw_stall *stall = &waiter->stall;
    __u64 since = waiter->off_since;
    __u64 now = bpf_ktime_get_ns();
    if (since == 0 || stall->blocked + stall->runnable + (now - since) < stall_threshold)
        return 0;

    /* From here on the thread's own programs find nothing to add. */
    waiter->off_since = 0;
    stall->blocked += now - since;
    stall->n_waits++;
    stall->flags |= STALL_UNFINISHED;
    stall->waker.kind = PARTY_NONE;
    stall_take_kernel_stack(stall, task);
    if (waiter->in_syscall)
        waiter_describe(waiter, task, mark->tid, now, true);
    if (take_remote_stack(task, mark, now, &stall->user))
        stall_send(stall, task, mark, now);
    else
        count_loss(LOSS_BUFFER_FULL);
    return 0;
}
