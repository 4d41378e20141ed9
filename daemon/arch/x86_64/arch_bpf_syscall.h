/* How x86-64 makes syscalls. */
#pragma once

#include "daemon/arch/x86_64/arch_bpf.h"

#define THREAD_STATUS_COMPAT 0x2

/* A 64-bit program can make a 32-bit syscall too, so the code segment does not tell. */
static __always_inline bool arch_syscall_is_32bit(void)
{
    struct task_struct *task = bpf_get_current_task_btf();
    return task->thread_info.status & THREAD_STATUS_COMPAT;
}

static __always_inline void arch_syscall_arguments(__u64 *arguments, struct pt_regs *registers,
                                                   bool is_32bit)
{
    __u64 di = registers->di;
    __u64 si = registers->si;
    __u64 dx = registers->dx;
    __u64 r10 = registers->r10;
    __u32 bx = registers->bx;
    __u32 cx = registers->cx;
    arguments[0] = is_32bit ? bx : di;
    arguments[1] = is_32bit ? cx : si;
    arguments[2] = is_32bit ? (__u32)dx : dx;
    arguments[3] = is_32bit ? (__u32)si : r10;
}

/* clone, fork, vfork and clone3. */
static __always_inline bool arch_syscall_creates_thread(long number, bool is_32bit)
{
    if (is_32bit)
        return number == 120 || number == 2 || number == 190 || number == 435;
    return number == 56 || number == 57 || number == 58 || number == 435;
}
