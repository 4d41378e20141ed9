/* A thread's account of the stall that it may be in, and the records that come of it. */
#pragma once

#include "daemon/bpf/lib/capture.h"
#include "daemon/bpf/lib/descriptor/descriptor.h"
#include "daemon/ipc/stall.h"

/* A wait of this share of the threshold is likely enough to matter to be worth a stack. */
#define DETAIL_DIVISOR 4

__u64 stall_threshold;

struct waiter {
    __u64 off_since;      /* 0 while it runs */
    __u64 runnable_since; /* 0 while it is blocked */
    __u32 queue_cpu;
    __u32 in_syscall;
    __s32 last_syscall; /* plus one; 0 until one is seen */
    __u32 gil_goes_on;  /* it is between two syscalls of one stall */
    __u64 gil;          /* the lock that its syscall waits for, or 0 */
    /* The lengths of the waits that the stall's details describe. */
    __u64 waker_wait;
    __u64 kernel_stack_wait;
    struct held_descriptor held;
    struct raw_stall stall;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct waiter);
} stall_waiters SEC(".maps");

static __always_inline struct waiter *waiter_find(struct task_struct *task)
{
    return bpf_task_storage_get(&stall_waiters, task, NULL, 0);
}

/* Null unless TASK is a target. */
static __always_inline struct waiter *waiter_get(struct task_struct *task)
{
    if (!target_mark(task))
        return NULL;
    struct waiter *waiter =
        bpf_task_storage_get(&stall_waiters, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!waiter)
        count_loss(LOSS_THREAD_STATE);
    return waiter;
}

static __always_inline void stall_begin(struct waiter *waiter, __u64 now, __s32 syscall)
{
    struct raw_stall *stall = &waiter->stall;
    __builtin_memset(stall, 0, __builtin_offsetof(struct raw_stall, kernel_frames));
    stall->began = now;
    stall->syscall = syscall;
    waiter->waker_wait = 0;
    waiter->kernel_stack_wait = 0;
}

/* Whether a WAIT that is not yet added to STALL deserves a detail that costs time. */
static __always_inline bool deserves_detail(const struct raw_stall *stall, __u64 wait,
                                            bool has_detail)
{
    return wait >= stall_threshold / DETAIL_DIVISOR ||
           (!has_detail && stall->blocked + stall->runnable + wait >= stall_threshold);
}

/* Sends the current thread's stack, if it is a target, for a stall of thread WAITER that may
 * follow. Returns the time that the stall refers to it by, or 0. */
static __always_inline __u64 send_stack(__u32 waiter, enum stall_role role, __u64 now)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_mark *mark = target_mark(task);
    if (!mark || user_side_absence(task) != NO_USER_NONE)
        return 0;
    struct raw_stall_stack *stack = NULL;
    if (capture_current(mark, now, 0, SAMPLER_BIT(SAMPLER_USTACK)))
        stack = bpf_ringbuf_reserve(&ring, sizeof(*stack), 0);
    if (!stack) {
        count_loss(LOSS_CAPTURE);
        return 0;
    }
    header_fill(&stack->header, RAW_STALL_STACK, now, task, mark);
    stack->waiter = waiter;
    stack->role = role;
    ring_submit(stack);
    return now;
}

/* TASK is off its CPU. */
static __always_inline void stall_take_kernel_stack(struct raw_stall *stall,
                                                    struct task_struct *task)
{
    long size = bpf_get_task_stack(task, stall->kernel_frames, sizeof(stall->kernel_frames), 0);
    stall->n_kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
}

static __always_inline void stall_send(const struct raw_stall *stall, struct task_struct *task,
                                       const struct thread_mark *mark, __u64 now)
{
    struct raw_stall *copy = bpf_ringbuf_reserve(&ring, sizeof(*copy), 0);
    if (!copy) {
        count_loss(LOSS_BUFFER_FULL);
        return;
    }
    bpf_probe_read_kernel(copy, sizeof(*copy), stall);
    header_fill(&copy->header, RAW_STALL, now, task, mark);
    ring_submit(copy);
}

static __always_inline void waiter_hold_descriptor(struct waiter *waiter, struct task_struct *task,
                                                   const bool remote)
{
    descriptor_hold(&waiter->held, task, (__u32)waiter->stall.syscall,
                    waiter->stall.flags & STALL_32BIT, remote);
}

/* The stall is that of a syscall, which TASK is still in. */
static __always_inline void waiter_describe(struct waiter *waiter, struct task_struct *task,
                                            __u32 tid, __u64 now, const bool remote)
{
    if (waiter->stall.flags & STALL_BEGAN_EARLIER)
        waiter_hold_descriptor(waiter, task, remote);
    if (waiter->held.file && waiter->held.use != DESCRIPTOR_CLOSED &&
        descriptor_send(&waiter->held, address_of(task), tid, DESCRIPTOR_STALL_SLOT, now))
        waiter->stall.flags |= STALL_HAS_DESCRIPTOR;
}

/* With TAKES_STACK, TASK is the current thread. */
static __always_inline void stall_end(struct raw_stall *stall, struct task_struct *task, __u64 now,
                                      bool takes_stack)
{
    struct thread_mark *mark = target_mark(task);
    if (!mark)
        return;
    if (takes_stack)
        stall->user.mode = RAW_USER_CAPTURED;
    if (!takes_stack || capture_current(mark, now, 0, SAMPLER_BIT(SAMPLER_USTACK)))
        stall_send(stall, task, mark, now);
    else
        count_loss(LOSS_BUFFER_FULL);
}

static __always_inline bool is_stall(const struct raw_stall *stall)
{
    return stall->blocked + stall->runnable >= stall_threshold;
}

/* Whether the user stack will still be as it is now when the stall ends on the current thread. */
static __always_inline bool stack_lasts(const struct waiter *waiter)
{
    return waiter->in_syscall &&
           !arch_syscall_leaves_stack(waiter->stall.syscall, waiter->stall.flags & STALL_32BIT);
}
