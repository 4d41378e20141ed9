/* A V8 frame points to a closure, which the collector may move at any moment. This follows each to
 * the description of its function, which rarely moves, so that the worker can read that later. */
#pragma once

#include "daemon/bpf/lib/runtime/process.h"

static __always_inline __u32 v8_read_stamp(__u64 script_field, struct task_struct *task,
                                           const bool remote)
{
    __u64 script = memory_word(script_field, task, remote);
    return v8_stamp(memory_word(script - V8_OBJECT_TAG + V8_SCRIPT_ID, task, remote),
                    memory_word(script_field + V8_SHARED_NUMBER_FROM_SCRIPT, task, remote));
}

/* In the capture's progress, `at` is a frame pointer. */
static __always_inline long v8_copy_step(__u64 index, struct reading *reading, const bool remote)
{
    struct raw_capture *capture = reading->capture;
    struct task_struct *task = reading->task;
    __u64 frame = capture->progress.at;
    if (frame >= capture->stack_top)
        return 1;
    __u64 closure = memory_word(frame + V8_FRAME_FUNCTION, task, remote);
    if (closure & memory_word(frame + V8_FRAME_CONTEXT, task, remote) & V8_OBJECT_TAG) {
        const struct v8_layout *layout = &((struct runtime_walk *)reading)->runtime->v8;
        __u64 shared = memory_word(closure - V8_OBJECT_TAG + layout->function_shared, task, remote);
        __u32 stamp = v8_read_stamp(shared - V8_OBJECT_TAG + layout->shared_script, task, remote);
        struct raw_runtime_frame *copy = runtime_add_frame(reading);
        if (!copy)
            return 1;
        *copy = (struct raw_runtime_frame){.code = shared, .anchor = frame, .position = stamp};
    }
    capture->progress.at = memory_word(frame, task, remote);
    return capture->progress.at <= frame;
}
READING_STEP(v8_copy_step)

static __always_inline void v8_copy(struct raw_capture *capture, struct task_struct *task,
                                    const bool remote)
{
    struct runtime_walk walk = {{capture, task},
                                runtime_find(task, capture->header.thread.pid, LANGUAGE_JS)};
    if (!walk.runtime || capture->registers[REGISTER_FP] < capture->registers[REGISTER_SP] ||
        !runtime_begin(&walk, bpf_ringbuf_reserve(&ring, sizeof(*walk.batch), 0), LANGUAGE_JS))
        return;
    capture->progress.at = capture->registers[REGISTER_FP];
    READING_LOOP(USER_DEPTH_MAX, v8_copy_step, &walk, remote);
    runtime_end(&walk);
}

/* Global, so it is verified once. */
__noinline int v8_copy_current(struct raw_capture *capture)
{
    if (capture)
        v8_copy(capture, bpf_get_current_task_btf(), false);
    return 0;
}
