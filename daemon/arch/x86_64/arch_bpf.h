/* For the kernel side: a thread's saved registers, and how it makes syscalls. */
#pragma once

#include "arch_machine.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The hardware fixes this offset, while the member's type varies between kernels. */
#define PT_REGS_CS_OFFSET 136

#define THREAD_STATUS_COMPAT 0x2
#define ENOSYS 38

struct pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, sp;
} __attribute__((preserve_access_index));

struct thread_struct {
    unsigned long fsbase;
    unsigned long gsbase;
} __attribute__((preserve_access_index));

struct thread_info {
    __u32 cpu;
    __u32 status;
} __attribute__((preserve_access_index));

/* Left alone, the compiler chooses between two addresses and then loads. That makes a verifier that
 * merges paths start the whole program again, several times over. */
static __always_inline __u64 choose_value(bool is_first, __u64 first, __u64 second)
{
    barrier_var(first);
    barrier_var(second);
    return is_first ? first : second;
}

/* These are macros, since struct task_struct is declared after its parts. */
#define arch_thread_pointer(task, is_32bit) \
    choose_value(is_32bit, (task)->thread.gsbase, (task)->thread.fsbase)
/* A 64-bit program can make a 32-bit syscall too, so the code segment does not tell. */
#define arch_syscall_is_32bit() \
    ((bpf_get_current_task_btf()->thread_info.status & THREAD_STATUS_COMPAT) != 0)

/* The members of struct pt_regs that hold Go's `g`, and what <kperf/kdebug.h> passes. */
#define ARCH_GO_G r14
#define ARCH_KDEBUG_MARKER di
#define ARCH_KDEBUG_ID si
#define ARCH_KDEBUG_ARGUMENT_0 dx
#define ARCH_KDEBUG_ARGUMENT_1 r10
#define ARCH_KDEBUG_ARGUMENT_2 r8
#define ARCH_KDEBUG_ARGUMENT_3 r9
/* In its stub: the marker, a copy of it, and where the stub was entered from. */
#define REGISTER_KDEBUG_MARKER REGISTER_DI
#define REGISTER_KDEBUG_MARKER_COPY REGISTER_CX
#define REGISTER_KDEBUG_CALLER REGISTER_R11

static __always_inline struct pt_regs *arch_user_registers(struct task_struct *task)
{
    return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline bool arch_is_32bit(struct pt_regs *registers)
{
    return *(__u16 *)((char *)registers + PT_REGS_CS_OFFSET) == ARCH_USER_CODE_SEGMENT_32;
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

/* restart_syscall. */
static __always_inline bool arch_syscall_resumes(long number, bool is_32bit)
{
    return number == (is_32bit ? 0 : 219);
}
