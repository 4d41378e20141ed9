/* Finds where a stack ends, so that only its live part is copied. */
#pragma once

#include "daemon/bpf/lib/runtime/go.h"

/* A top further above the stack pointer than this belongs to some other stack. */
#define STACK_EXTENT_MAX (256UL << 20)
/* How far the stack pointer may be below the main stack, which grows only when it is touched. */
#define STACK_GROWTH_MAX (16UL << 20)
#define PF_FORKNOEXEC 0x40

/* A fiber's stack is often mapped a little below its thread's. The two words are believed only if
 * the range that they give ends with the control block. */
static __always_inline bool is_outside_thread_stack(struct task_struct *task, __u64 block, __u64 sp,
                                                    const bool remote)
{
    if (block - sp < UNKNOWN_STACK_BYTES)
        return false;
    __u64 low = memory_word(block + ARCH_TLS_STACK, task, remote);
    __u64 size = memory_word(block + ARCH_TLS_STACK + sizeof(low), task, remote);
    return low + size - block < settings.page_bytes && sp < low;
}

/* The C library puts a thread's control block just above that thread's stack. The thread pointer
 * names it, and it starts with its own address. The main thread's is elsewhere, but a process that
 * was forked by another thread goes on with that thread's stack. */
static __always_inline bool is_below_control_block(struct task_struct *task, __u64 block, __u64 sp,
                                                   const bool remote)
{
    return block - sp < STACK_EXTENT_MAX &&
           (task->pid != task->tgid || (task->flags & PF_FORKNOEXEC)) &&
           memory_word(block, task, remote) == block &&
           !is_outside_thread_stack(task, block, sp, remote);
}

static __always_inline void find_stack_top(struct raw_capture *capture, struct task_struct *task,
                                           __u64 sp, const bool remote)
{
    struct mm_struct *memory = task->mm;
    __u64 main_top = memory->start_stack;
    __u64 n_pages = memory->stack_vm;
    __u64 top = 0;
    if (main_top + ARCH_RED_ZONE - sp < n_pages * settings.page_bytes + STACK_GROWTH_MAX)
        top = main_top;
    else if (is_below_control_block(task, capture->thread_pointer, sp, remote))
        top = capture->thread_pointer;
    capture->stack_top = goroutine_find(capture, task, sp, top, remote);
    if (capture->stack_top == main_top)
        capture->flags |= CAPTURE_MAIN_STACK;
}

/* The top of the thread's stack for signal handlers if SP is on it, else 0. */
static __always_inline __u64 signal_stack_top(struct task_struct *task, __u64 sp)
{
    __u64 low = task->sas_ss_sp;
    __u64 size = task->sas_ss_size;
    return sp - low < size ? low + size : 0;
}

/* The first signal's frame lies below the FPU's state, whose size depends on the processor, and
 * points to that state. Each turn tries one place for it. */
static __always_inline long find_signal_frame(__u64 index, struct reading *reading,
                                              const bool remote)
{
    struct raw_capture *capture = reading->capture;
    __u64 fpu = (capture->signal_top & ~(ARCH_SIGNAL_FPU_ALIGNMENT - 1UL)) -
                ((__u32)index + 1) * ARCH_SIGNAL_FPU_ALIGNMENT;
    __u64 context = fpu - ARCH_SIGNAL_FRAME_TO_FPU + sizeof(__u64);
    if (context < capture->stack_pointer)
        return 1;
    if (memory_word(context + ARCH_UCONTEXT_FPU, reading->task, remote) != fpu)
        return 0;
    capture->stack_pointer =
        memory_word(context + ARCH_UCONTEXT_SP, reading->task, remote) ?: capture->stack_pointer;
    return 1;
}
READING_STEP(find_signal_frame)

/* Moves the capture's stack pointer from the stack for signal handlers to the interrupted one. */
static __always_inline void leave_signal_stack(struct reading *reading, const bool remote)
{
    READING_LOOP(ARCH_SIGNAL_FPU_MAX / ARCH_SIGNAL_FPU_ALIGNMENT, find_signal_frame, reading,
                 remote);
}
