/* Tells a wait for CPython's global lock by its futex. Where that lock is differs between builds,
 * so it is known by its shape: its last holder is the state of some thread. */
#pragma once

#include "daemon/bpf/lib/runtime/process.h"

#define GIL_LAST_HOLDER 8
#define GIL_LOCKED 16
#define GIL_BYTES 208
/* Where the C library has the futexes of its condition variable: before version 2.41, and since. */
#define GIL_FUTEXES 72
#define GIL_FUTEXES_NEWER 64

#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_WAKE 1

/* The thread pointer of whoever last held the lock at GIL. */
static __always_inline __u64 gil_holder(const struct kernel_runtime *runtime, __u64 gil,
                                        struct task_struct *task, const bool remote)
{
    __u64 state = memory_word(gil + GIL_LAST_HOLDER, task, remote);
    return memory_word(state + runtime->python.thread_id, task, remote);
}

static __always_inline bool is_gil(const struct kernel_runtime *runtime, __u64 gil,
                                   struct task_struct *task, const bool remote)
{
    __u64 holder = gil_holder(runtime, gil, task, remote);
    return holder && memory_word(holder, task, remote) == holder &&
           (__u32)memory_word(gil + GIL_LOCKED, task, remote) <= 1;
}

/* The lock whose waiters sleep on FUTEX, or 0. */
static __always_inline __u64 gil_of_futex(const struct kernel_runtime *runtime, __u64 futex,
                                          struct task_struct *task, const bool remote)
{
    __u64 word = futex & ~7UL;
    if (is_gil(runtime, word - GIL_FUTEXES, task, remote))
        return word - GIL_FUTEXES;
    return is_gil(runtime, word - GIL_FUTEXES_NEWER, task, remote) ? word - GIL_FUTEXES_NEWER : 0;
}

/* The address of the futex call that the thread is in, or 0. */
static __always_inline __u64 futex_of(struct task_struct *task, bool *wakes)
{
    struct pt_regs *registers = arch_user_registers(task);
    if (arch_syscall_number(registers) != ARCH_SYSCALL_FUTEX)
        return 0;
    __u64 arguments[4];
    arch_syscall_arguments(arguments, registers, false);
    *wakes = (arguments[1] & FUTEX_COMMAND_MASK) == FUTEX_WAKE;
    return arguments[0];
}
