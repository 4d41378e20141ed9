/* Go keeps its stacks in its heap, and runs the scheduler, C code and the vDSO on a second stack of
 * the thread's. A thread is known to be Go's by how its `g` and `m` point to each other. */
#pragma once

#include "daemon/bpf/lib/memory.h"

#define GO_STACK_MAX (1UL << 30)

enum {
    GO_G_LOW = 0,
    GO_G_HIGH = 8,
    GO_G_M = 48,
    GO_G_SAVED_SP = 56,
    GO_G_SAVED_IP = 64,
    GO_M_G0 = 0,
    GO_M_CURRENT = 192,
    GO_M_CURRENT_NEWER = 184, /* a saved context lost a word in Go 1.25 */
};

/* The `m` of G, or 0 if G is no `g`. */
static __always_inline __u64 go_thread_of(__u64 g, struct task_struct *task, const bool remote)
{
    __u64 low = memory_word(g + GO_G_LOW, task, remote);
    if (!low || memory_word(g + GO_G_HIGH, task, remote) - low - 1 >= GO_STACK_MAX)
        return 0;
    __u64 m = memory_word(g + GO_G_M, task, remote);
    __u64 g0 = memory_word(m + GO_M_G0, task, remote);
    return g0 && memory_word(g0 + GO_G_M, task, remote) == m ? m : 0;
}

static __always_inline void go_read_current(struct raw_goroutine *goroutine, __u64 m, __u64 g,
                                            struct task_struct *task, const bool remote)
{
    __u64 current = memory_word(m + GO_M_CURRENT, task, remote);
    if (memory_word(current + GO_G_M, task, remote) != m)
        current = memory_word(m + GO_M_CURRENT_NEWER, task, remote);
    if (memory_word(current + GO_G_M, task, remote) != m)
        return;
    goroutine->low = memory_word(current + GO_G_LOW, task, remote);
    goroutine->high = memory_word(current + GO_G_HIGH, task, remote);
    /* A call into the vDSO changes stacks without changing `g`, and saves nothing here. */
    if (current != g) {
        goroutine->sp = memory_word(current + GO_G_SAVED_SP, task, remote);
        goroutine->ip = memory_word(current + GO_G_SAVED_IP, task, remote);
    }
}

/* Describes the thread's goroutine in CAPTURE. Returns the top of the stack that holds SP: one of
 * Go's, or else TOP. */
static __always_inline __u64 goroutine_find(struct raw_capture *capture, struct task_struct *task,
                                            __u64 sp, __u64 top, const bool remote)
{
    __u64 g = memory_word(capture->thread_pointer + ARCH_TLS_GO, task, remote);
    __u64 m = go_thread_of(g, task, remote);
    /* In a shared library the thread-local slot is elsewhere, but Go code keeps `g` at hand. */
    if (!m && !top) {
        g = capture->registers[REGISTER_GO];
        m = go_thread_of(g, task, remote);
    }
    if (!m)
        return top;

    struct raw_goroutine *goroutine = &capture->goroutine;
    capture->flags |= CAPTURE_GO;
    go_read_current(goroutine, m, g, task, remote);
    if (sp - goroutine->low < goroutine->high - goroutine->low)
        return goroutine->high;
    __u64 g0 = memory_word(m + GO_M_G0, task, remote);
    if (g != g0 && !goroutine->high && sp >= memory_word(g + GO_G_LOW, task, remote) &&
        sp < memory_word(g + GO_G_HIGH, task, remote) && !capture->signal_top)
        capture->flags |= CAPTURE_ODD_GO;
    __u64 low = memory_word(g0 + GO_G_LOW, task, remote);
    __u64 high = memory_word(g0 + GO_G_HIGH, task, remote);
    return !top && sp >= low && sp <= high ? high : top;
}

/* Where the live part of a goroutine's stack may start, while the thread is on another. */
static __always_inline __u64 goroutine_stack_start(const struct raw_goroutine *goroutine)
{
    __u64 size = goroutine->high - goroutine->low;
    if (goroutine->sp - goroutine->low < size)
        return goroutine->sp;
    return goroutine->high - (size < UNKNOWN_STACK_BYTES ? size : UNKNOWN_STACK_BYTES);
}

/* Go moves a stack to grow it. So this measures FRAME from the top of the running goroutine's, and
 * returns that goroutine; 0 if FRAME is on another stack. */
static __always_inline __u64 goroutine_anchor_frame(__u64 *frame, struct pt_regs *registers)
{
    __u64 g = BPF_CORE_READ(registers, ARCH_GO_G);
    __u64 low = memory_word_current(g + GO_G_LOW);
    __u64 high = memory_word_current(g + GO_G_HIGH);
    if (*frame - low > high - low)
        return 0;
    *frame = high - *frame;
    return g;
}
