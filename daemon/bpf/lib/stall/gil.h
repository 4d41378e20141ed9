/* A thread that wants CPython's global lock sleeps 5 ms at a time. So its stall goes on from one
 * syscall to the next, for as long as another thread has the lock. */
#pragma once

#include "daemon/bpf/lib/stall/waiter.h"

/* Syscalls that are this close together belong to one release. */
#define GIL_RELEASE_TIME 100000

static __always_inline struct kernel_runtime *python_of(struct task_struct *task)
{
    const struct thread_mark *mark = mark_find(task);
    return mark ? runtime_find(task, mark->pid, LANGUAGE_PYTHON) : NULL;
}

static __always_inline bool gil_is_anothers(struct task_struct *task, __u64 gil)
{
    const struct kernel_runtime *runtime = python_of(task);
    return runtime && (__u32)memory_word_current(gil + GIL_LOCKED) != 0 &&
           gil_holder(runtime, gil, task, false) != arch_thread_pointer(task, false);
}

/* The holder may let go while the waiter is between two sleeps, and then wakes nobody. */
static __always_inline void gil_name_releaser(struct raw_stall *stall, struct task_struct *task)
{
    const struct kernel_runtime *runtime = python_of(task);
    if (stall->waker.kind == PARTY_THREAD)
        return;
    stall->waker.kind = PARTY_NONE;
    if (!runtime || runtime->released_at < stall->began)
        return;
    stall->waker.kind = PARTY_THREAD;
    stall->waker.thread = runtime->releaser;
    stall->stack_times[STALL_ROLE_WAKER] = runtime->released_at;
}

/* For a syscall on one of the lock's futexes. A thread that has just let go makes one to wake the
 * next holder, or to wait until there is one. */
static __always_inline void gil_note_release(struct kernel_runtime *runtime,
                                             struct task_struct *task,
                                             const struct thread_mark *mark, __u64 now)
{
    if (gil_holder(runtime, runtime->gil, task, false) != arch_thread_pointer(task, false) ||
        (__u32)memory_word_current(runtime->gil + GIL_LOCKED) != 0)
        return;
    thread_describe(&runtime->releaser, task, mark);
    if (runtime->stalled_tid)
        send_stack(runtime->stalled_tid, STALL_ROLE_WAKER, now);
    if (runtime->stalled_tid || now - runtime->released_at > GIL_RELEASE_TIME)
        runtime->released_at = now;
    runtime->stalled_tid = 0;
}

/* For a thread that turns out to have got the lock without another syscall. Global, as the next two
 * are, so that it is verified once. */
__noinline int gil_stall_abandon(__u64 now)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct waiter *waiter = waiter_find(task);
    if (!waiter || !waiter->gil_goes_on)
        return 0;
    gil_name_releaser(&waiter->stall, task);
    waiter->stall.began = now - (waiter->stall.blocked + waiter->stall.runnable);
    if (is_stall(&waiter->stall))
        stall_end(&waiter->stall, task, now, false);
    waiter->gil_goes_on = false;
    waiter->in_syscall = false;
    return 0;
}

/* Returns whether the syscall goes on with the stall before it. */
__noinline int gil_syscall_entry(__u64 now)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct kernel_runtime *runtime = python_of(task);
    struct waiter *waiter = waiter_find(task);
    const struct thread_mark *mark = mark_find(task);
    if (!waiter || !mark)
        return false;
    bool wakes = false;
    __u64 futex = futex_of(task, &wakes);
    /* Each sleep needs the time, which is a syscall on machines whose clock the vDSO cannot read.
     */
    bool is_clock = arch_syscall_number(arch_user_registers(task)) == ARCH_SYSCALL_CLOCK_GETTIME;
    if (waiter->gil_goes_on && (is_clock || futex - waiter->gil < GIL_BYTES) &&
        gil_is_anothers(task, waiter->gil)) {
        waiter->gil_goes_on = false;
        return true;
    }
    gil_stall_abandon(now);
    waiter->gil = 0;
    if (!runtime || !futex)
        return false;
    if (futex - runtime->gil < GIL_BYTES)
        gil_note_release(runtime, task, mark, now);
    waiter->gil = wakes ? 0 : gil_of_futex(runtime, futex, task, false);
    if (waiter->gil)
        runtime->gil = waiter->gil;
    return false;
}

/* Returns whether the stall goes on. */
__noinline int gil_syscall_exit(__u64 now)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct waiter *waiter = waiter_find(task);
    const struct thread_mark *mark = mark_find(task);
    if (!waiter || !mark)
        return false;
    struct raw_stall *stall = &waiter->stall;
    if (!gil_is_anothers(task, waiter->gil)) {
        gil_name_releaser(stall, task);
        return false;
    }
    if (is_stall(stall) && !stall->stack_times[STALL_ROLE_WAITER])
        stall->stack_times[STALL_ROLE_WAITER] = send_stack(mark->tid, STALL_ROLE_WAITER, now);
    struct kernel_runtime *runtime = python_of(task);
    if (runtime && deserves_detail(stall, stall->blocked, true))
        runtime->stalled_tid = mark->tid;
    /* Only the last waker counts. */
    stall->waker.kind = PARTY_NONE;
    stall->stack_times[STALL_ROLE_WAKER] = 0;
    waiter->waker_wait = 0;
    waiter->gil_goes_on = true;
    return true;
}
