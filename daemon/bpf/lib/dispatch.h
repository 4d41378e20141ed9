/* Adds what describes a thread's current work to its capture: its queue, the frames of its
 * language, and its async callers. */
#pragma once

#include "daemon/bpf/lib/queue.h"
#include "daemon/bpf/lib/runtime/python.h"
#include "daemon/bpf/lib/runtime/swift.h"
#include "daemon/bpf/lib/runtime/v8.h"

static __always_inline void dispatch_capture(struct raw_capture *capture, struct task_struct *task,
                                             __u32 samplers, const bool remote)
{
    if (samplers & SAMPLER_BIT(SAMPLER_DISPATCH)) {
        capture->flags |= CAPTURE_HAS_QUEUE;
        if (remote)
            queue_read(capture, task, true);
        else
            queue_read_current(capture);
    }

    if (!(samplers & SAMPLER_BIT(SAMPLER_USTACK)))
        return;
    if (remote) {
        python_copy(capture, task, true);
        v8_copy(capture, task, true);
    } else if (settings.languages) {
        python_copy_current(capture);
        v8_copy_current(capture);
    }

    __u64 frame = capture->registers[REGISTER_FP] & ~ASYNC_FRAME_BIT;
    if (!may_be_frame_above(frame, capture->registers[REGISTER_SP]))
        return;
    capture->progress.at = frame;
    if (remote)
        async_copy(capture, task, true);
    else
        async_copy_current(capture);
}
