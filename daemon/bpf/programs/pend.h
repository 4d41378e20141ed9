/* Takes the captures that have been pended. */
#pragma once

#include "daemon/bpf/lib/pend.h"

SEC("tp_btf/sys_exit")
int BPF_PROG(pend_return, struct pt_regs *registers, long result)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_mark *mark = mark_find(task);
    if (!mark)
        return 0;
    /* After this result the registers look as they do inside a syscall. */
    mark->returned_enosys = result == -ENOSYS;
    pend_resolve(task, mark);
    return 0;
}

/* Reads the threads that have pends where they wait, without stopping them. */
SEC("iter.s/task")
int pend_flush(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread_mark *mark = task ? mark_find(task) : NULL;
    if (!mark || !mark->pended || user_side_absence(task) != NO_USER_NONE ||
        !task_is_creators(task))
        return 0;
    __u32 pend = mark->entry + 1;
    if (mark->captured_entry == pend)
        return 0;

    struct raw_capture *capture =
        capture_take(task, mark, bpf_ktime_get_ns(), pend, mark->pended, true);
    if (!capture)
        return 0;
    /* If the thread returned meanwhile, this copy may be torn, and the hook took a good one. */
    if (*(volatile __u32 *)&mark->entry + 1 != pend) {
        ring_discard(capture);
        return 0;
    }
    mark->captured_entry = pend;
    ring_submit(capture);
    return 0;
}
