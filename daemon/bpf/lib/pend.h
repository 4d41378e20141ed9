/* Pending: a trigger inside a syscall only marks the thread, and one capture on the way back to
 * user mode serves every trigger of that kernel entry. */
#pragma once

#include "daemon/bpf/lib/capture.h"

/* Whether the return hook is sure to follow while the user stack is still as it is now. */
static __always_inline bool pend_is_possible(struct task_struct *task,
                                             const struct thread_mark *mark)
{
    struct pt_regs *registers = arch_user_registers(task);
    return settings.can_pend && arch_in_syscall(registers) && !mark->returned_enosys &&
           !(task->flags & PF_EXITING) &&
           !arch_syscall_leaves_stack(arch_syscall_number(registers), arch_is_32bit(registers));
}

/* TASK need not be the current thread. The caller has checked pend_is_possible(). */
static __always_inline void pend_add(struct raw_user *user, struct task_struct *task,
                                     struct thread_mark *mark, __u32 samplers)
{
    struct pt_regs *registers = arch_user_registers(task);
    if (samplers & ~mark->pended)
        mark->captured_entry = 0;
    mark->pended |= samplers;
    *user = (struct raw_user){
        .mode = RAW_USER_PENDED, .pend = mark->entry + 1, .ip = registers->ip, .sp = registers->sp};
}

/* Captures the current thread if its kernel entry has pends, and closes that entry. */
static __always_inline void pend_resolve(struct task_struct *task, struct thread_mark *mark)
{
    if (!mark->pended)
        return;
    __u32 pend = mark->entry + 1;
    if (mark->captured_entry != pend &&
        !capture_current(mark, bpf_ktime_get_ns(), pend, mark->pended))
        count_loss(LOSS_CAPTURE);
    mark->entry = pend;
    mark->pended = 0;
}

/* For the outgoing thread of a switch, when no return hook will follow its wait: captures it while
 * the memory is still its own. USER serves any record of that thread until it next leaves a CPU. */
static __always_inline void pend_at_switch_out(struct raw_user *user, struct task_struct *task,
                                               __u32 samplers)
{
    *user = (struct raw_user){.mode = RAW_USER_ABSENT, .no_user = user_side_absence(task)};
    if (user->no_user != NO_USER_NONE)
        return;
    struct pt_regs *registers = arch_user_registers(task);
    *user =
        (struct raw_user){.mode = RAW_USER_SWITCH_OUT, .ip = registers->ip, .sp = registers->sp};
    /* The worker keeps only the latest such capture, so it must serve every action. */
    if (capture_current(mark_find(task), bpf_ktime_get_ns(), RAW_PEND_SWITCH_OUT,
                        samplers | (settings.samplers & SAMPLERS_USER)))
        user->pend = RAW_PEND_SWITCH_OUT;
    else
        count_loss(LOSS_CAPTURE);
}
