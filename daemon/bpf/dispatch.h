/* Adds what describes a thread's current work to its capture: its queue and its async callers. */
#pragma once

#include "daemon/bpf/async.h"
#include "daemon/bpf/queue.h"

static __always_inline void dispatch_capture(struct raw_capture *capture, struct memory_copy *copy,
                                             struct task_struct *task, __u32 samplers,
                                             const bool remote)
{
    if (samplers & SAMPLER_BIT(SAMPLER_DISPATCH)) {
        __u32 pid = capture->header.thread.pid;
        capture->flags |= CAPTURE_HAS_QUEUE;
        if (remote)
            queue_read(&capture->queue, pid, capture->thread_pointer, task, true);
        else
            queue_read_current(&capture->queue, pid, capture->thread_pointer);
    }

    __u64 frame = capture->registers[REGISTER_FP] & ~ASYNC_FRAME_TAG;
    if (!(samplers & SAMPLER_BIT(SAMPLER_USTACK)) ||
        !may_be_frame_above(frame, capture->registers[REGISTER_SP]))
        return;
    int added =
        remote ? async_copy(frame, copy->time, task, true) : async_copy_current(frame, copy->time);
    if (added < 0)
        copy->ring_full = true;
    else
        copy->n_segments += added;
}
