/* Captures the user side of a thread: its registers, its live stack and its queue. */
#pragma once

#include "daemon/bpf/lib/dispatch.h"
#include "daemon/bpf/lib/extent.h"
#include "daemon/bpf/lib/probed.h"
#include "daemon/bpf/lib/target.h"

static __always_inline enum no_user user_side_absence(struct task_struct *task)
{
    if (task->flags & (PF_KTHREAD | PF_IO_WORKER))
        return NO_USER_KERNEL_THREAD;
    struct mm_struct *memory = task->mm;
    if (!memory)
        return NO_USER_EXIT;
    /* Exec has replaced the memory, and the registers are still the old program's. */
    return memory->start_code == 0 ? NO_USER_EXEC : NO_USER_NONE;
}

/* One byte before the ip is enough. The next page may be unreadable, so this keeps to one. */
static __always_inline void copy_code(struct raw_capture *capture, struct task_struct *task,
                                      const bool remote)
{
    __u64 ip = capture->registers[REGISTER_IP];
    __u64 in_page = ip & (ARCH_PAGE_SIZE_MIN - 1);
    capture->code_before = in_page > 0;
    if (in_page > ARCH_PAGE_SIZE_MIN - RAW_CODE_SIZE)
        capture->code_before = in_page - (ARCH_PAGE_SIZE_MIN - RAW_CODE_SIZE);
    if (!memory_read(capture->code, RAW_CODE_SIZE, ip - capture->code_before, task, remote))
        capture->flags |= CAPTURE_HAS_CODE;
}

static __always_inline void find_stacks(struct raw_capture *capture, struct task_struct *task,
                                        const bool remote)
{
    __u64 sp = capture->registers[REGISTER_SP];
    copy_code(capture, task, remote);
    capture->stack_pointer = sp;
    capture->signal_top = signal_stack_top(task, sp);
    if (capture->signal_top)
        leave_signal_stack(&(struct reading){capture, task}, remote);
    find_stack_top(capture, task, capture->stack_pointer, remote);
}

/* TOP is 0 if unknown. */
static __always_inline struct memory_range live_range(__u64 sp, __u64 top)
{
    return (struct memory_range){(sp & ~7UL) - ARCH_RED_ZONE, top ? top + sizeof(__u64) : 0};
}

/* A thread is on up to three stacks at once: a signal handler's, its own, and a goroutine's. */
static __always_inline void copy_stacks(struct raw_capture *capture, struct task_struct *task,
                                        const bool remote)
{
    struct capture_progress *copy = &capture->progress;
    const struct raw_goroutine *goroutine = &capture->goroutine;
    *copy = (struct capture_progress){.budget = settings.stack_bytes, .ring_full = copy->ring_full};
    if (capture->signal_top)
        copy_begin_range(copy, live_range(capture->registers[REGISTER_SP], capture->signal_top));
    copy->waiting[0] = live_range(capture->stack_pointer, capture->stack_top);
    if (goroutine->high && capture->stack_top != goroutine->high)
        copy->waiting[1] = live_range(goroutine_stack_start(goroutine), goroutine->high);
    if (!memory_copy_ranges(&(struct reading){capture, task}, remote))
        capture->flags |= CAPTURE_LIMITED;
}

/* These two are global, so that each is verified once and their frames do not add up: Linux 6.1
 * allows 512 bytes for a whole chain of calls. */
__noinline int find_current_stacks(struct raw_capture *capture)
{
    if (capture)
        find_stacks(capture, bpf_get_current_task_btf(), false);
    return 0;
}

__noinline int copy_current_stacks(struct raw_capture *capture)
{
    if (capture)
        copy_stacks(capture, NULL, false);
    return 0;
}

static __always_inline void capture_stacks(struct raw_capture *capture, struct task_struct *task,
                                           const bool remote)
{
    probed_undo(capture, task);
    if (remote) {
        find_stacks(capture, task, true);
        copy_stacks(capture, task, true);
    } else {
        find_current_stacks(capture);
        copy_current_stacks(capture);
    }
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
    if (arch_is_newborn(registers, is_32bit))
        capture->flags |= CAPTURE_NEWBORN;
    capture->stack_top = 0;
    capture->goroutine = (struct raw_goroutine){0};
    capture->n_segments = 0;
    capture->progress.ring_full = false;

    if (samplers & SAMPLER_BIT(SAMPLER_USTACK))
        capture_stacks(capture, task, remote);
    dispatch_capture(capture, task, samplers, remote);
    if (capture->progress.ring_full) {
        ring_discard(capture);
        return NULL;
    }
    return capture;
}

/* Captures the current thread, and returns whether it could. Global, so it is verified once. */
__noinline int capture_current(struct thread_mark *mark, __u64 time, __u32 pend, __u32 samplers)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct raw_capture *capture =
        mark ? capture_take(task, mark, time, pend, samplers, false) : NULL;
    if (!capture)
        return false;
    ring_submit(capture);
    return true;
}
