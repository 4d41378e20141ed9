/* Captures the user side of a thread: its registers, its live stack and its queue. */
#pragma once

#include "daemon/bpf/dispatch.h"
#include "daemon/bpf/memory.h"
#include "daemon/bpf/target.h"
#include "daemon/bpf/x86_64.h"

/* A top further above the stack pointer than this belongs to some other stack. */
#define STACK_EXTENT_MAX (256UL << 20)
#define UNKNOWN_STACK_BYTES 65536UL

static __always_inline enum no_user user_side_absence(struct task_struct *task)
{
    if (task->flags & (PF_KTHREAD | PF_IO_WORKER))
        return NO_USER_KERNEL_THREAD;
    struct mm_struct *memory = task->mm;
    if (!memory)
        return NO_USER_EXIT;
    /* Exec has replaced the memory, and the registers are still the old program's. */
    return BPF_CORE_READ(memory, start_code) == 0 ? NO_USER_EXEC : NO_USER_NONE;
}

/* The main stack ends at start_stack. The C library puts a thread's control block, which the
 * thread pointer names, just above that thread's stack. */
static __always_inline void find_stack_top(struct raw_capture *capture, struct task_struct *task)
{
    __u64 sp = capture->registers[REGISTER_SP];
    __u64 main_top = BPF_CORE_READ(task, mm, start_stack);
    capture->stack_top = 0;
    if (capture->thread_pointer - sp < STACK_EXTENT_MAX) {
        capture->stack_top = capture->thread_pointer;
    } else if (main_top + ARCH_RED_ZONE - sp < STACK_EXTENT_MAX) {
        capture->stack_top = main_top;
        capture->flags |= CAPTURE_MAIN_STACK;
    }
}

static __always_inline void copy_stack(struct raw_capture *capture, struct memory_copy *copy,
                                       const bool remote)
{
    __u64 start = (capture->registers[REGISTER_SP] & ~7UL) - ARCH_RED_ZONE;
    __u64 end = capture->stack_top + sizeof(__u64);
    copy->budget = settings.stack_bytes;
    if (!capture->stack_top) {
        end = start + STACK_EXTENT_MAX;
        copy->stop_at_hole = true;
        if (copy->budget > UNKNOWN_STACK_BYTES)
            copy->budget = UNKNOWN_STACK_BYTES;
    }
    if (!memory_copy_range(copy, start, end, remote))
        capture->flags |= CAPTURE_LIMITED;
}

/* Returns the capture for the caller to submit or discard, or null if the ring is full. It is
 * reserved before its segments and submitted after them, so the worker never sees half of one. */
static __always_inline struct raw_capture *capture_take(struct task_struct *task,
                                                        const struct thread_mark *mark, __u64 time,
                                                        __u32 pend, __u32 samplers,
                                                        const bool remote)
{
    struct raw_capture *capture = bpf_ringbuf_reserve(&ring, sizeof(*capture), 0);
    if (!capture)
        return NULL;
    struct pt_regs *registers = arch_user_registers(task);
    bool is_32bit = arch_is_32bit(registers);
    header_fill(&capture->header, RAW_CAPTURE, time, task, mark);
    arch_copy_registers(capture->registers, registers);
    capture->thread_pointer = arch_thread_pointer(task, is_32bit);
    capture->pend = pend;
    capture->flags = is_32bit ? CAPTURE_32BIT : 0;
    find_stack_top(capture, task);

    struct memory_copy copy = {.remote = remote ? task : NULL, .time = time, .task = task->pid};
    if (samplers & SAMPLER_BIT(SAMPLER_USTACK))
        copy_stack(capture, &copy, remote);
    dispatch_capture(capture, &copy, task, samplers, remote);
    capture->n_segments = copy.n_segments;
    if (copy.ring_full) {
        ring_discard(capture);
        return NULL;
    }
    return capture;
}

/* Captures the current thread, and returns whether it could. Global, so it is verified once. */
__noinline int capture_current(__u64 time, __u32 pend, __u32 samplers)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_mark *mark = mark_find(task);
    struct raw_capture *capture =
        mark ? capture_take(task, mark, time, pend, samplers, false) : NULL;
    if (!capture)
        return false;
    ring_submit(capture);
    return true;
}
