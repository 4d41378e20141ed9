/* Reading a thread's saved x86-64 registers. */
#pragma once

#include "daemon/arch/x86_64/arch_machine.h"
#include "daemon/bpf/lib/kernel.h"

/* The hardware fixes this offset, while the member's type varies between kernels. */
#define PT_REGS_CS_OFFSET 136

static __always_inline struct pt_regs *arch_user_registers(struct task_struct *task)
{
    return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline bool arch_is_32bit(struct pt_regs *registers)
{
    __u16 segment = 0;
    bpf_probe_read_kernel(&segment, sizeof(segment), (char *)registers + PT_REGS_CS_OFFSET);
    return segment == ARCH_USER_CODE_SEGMENT_32;
}

/* Whether the context of a perf event was running kernel code. */
static __always_inline bool arch_interrupted_kernel(struct bpf_perf_event_data *context)
{
    return (((__u64 *)context)[PT_REGS_CS_OFFSET / sizeof(__u64)] & 3) == 0;
}

/* The entry code stores -ENOSYS as the result, and the real one just before the exit hook. */
static __always_inline bool arch_in_syscall(struct pt_regs *registers)
{
    return (long)registers->orig_ax >= 0 && (long)registers->ax == -ENOSYS;
}

static __always_inline long arch_syscall_number(struct pt_regs *registers)
{
    return (int)registers->orig_ax;
}

/* Whether these are the registers that a new thread starts with. */
static __always_inline bool arch_is_newborn(struct pt_regs *registers, bool is_32bit)
{
    return registers->ax == 0 && arch_syscall_is_clone(arch_syscall_number(registers), is_32bit);
}

static __always_inline __u64 arch_thread_pointer(struct task_struct *task, bool is_32bit)
{
    return is_32bit ? task->thread.gsbase : task->thread.fsbase;
}

static __always_inline void arch_copy_registers(__u64 *copy, struct pt_regs *registers)
{
    copy[REGISTER_AX] = registers->ax;
    copy[REGISTER_DX] = registers->dx;
    copy[REGISTER_CX] = registers->cx;
    copy[REGISTER_BX] = registers->bx;
    copy[REGISTER_SI] = registers->si;
    copy[REGISTER_DI] = registers->di;
    copy[REGISTER_FP] = registers->bp;
    copy[REGISTER_SP] = registers->sp;
    copy[REGISTER_R8] = registers->r8;
    copy[REGISTER_R9] = registers->r9;
    copy[REGISTER_R10] = registers->r10;
    copy[REGISTER_R11] = registers->r11;
    copy[REGISTER_R12] = registers->r12;
    copy[REGISTER_R13] = registers->r13;
    copy[REGISTER_R14] = registers->r14;
    copy[REGISTER_R15] = registers->r15;
    copy[REGISTER_IP] = registers->ip;
}
