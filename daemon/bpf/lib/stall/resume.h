/* A wait with a timeout that a stop or a debugger has interrupted goes on as restart_syscall. */
#pragma once

#include "daemon/bpf/lib/stall/waiter.h"

/* Which call that is, from the name of the function that the kernel has noted for it: one of
 * do_restart_poll, futex_wait_restart and several for sleeping. Global, so it is verified once. */
__noinline int resumed_call(__u64 function)
{
    static const char format[] = "%ps";
    char name[16] = {0};
    bpf_snprintf(name, sizeof(name), format, &function, sizeof(function));
    if (name[0] == 'd')
        return name[3] == 'r' ? STALL_RESUMES_POLL : 0;
    if (name[0] == 'f')
        return STALL_RESUMES_FUTEX;
    return name[0] == 'h' || name[0] == 'p' || name[0] == 'a' ? STALL_RESUMES_SLEEP : 0;
}

/* Begins the stall of a syscall. If the session saw the call that is resumed, it is that one. */
static __always_inline void stall_begin_syscall(struct waiter *waiter, struct task_struct *task,
                                                __u64 now, long number, bool is_32bit)
{
    bool resumes = arch_syscall_resumes(number, is_32bit);
    if (!resumes)
        waiter->last_syscall = number + 1;
    stall_begin(waiter, now, waiter->last_syscall ? waiter->last_syscall - 1 : (__s32)number);
    waiter->stall.flags = is_32bit ? STALL_32BIT : 0;
    if (resumes && !waiter->last_syscall)
        waiter->stall.flags |= resumed_call((__u64)BPF_CORE_READ(task, restart_block.fn));
}
