/* Copies a CPython thread's frames. */
#pragma once

#include "daemon/bpf/lib/runtime/gil.h"
#include "daemon/bpf/lib/runtime/python_code.h"

/* For one capture. What does not fit is sent with a later one. */
#define PYTHON_EXCERPTS_BYTES_MAX (1024 * 1024)
/* From 3.14 a reference to the code has a flag here. */
#define PYTHON_REFERENCE_TAG 1UL

/* Each thread keeps its state under a key of the C library's, with or without the GIL. This leaves
 * it in the capture's progress. It tries glibc's keys, then musl's. */
static __always_inline long python_search_step(__u64 index, struct reading *reading,
                                               const bool remote)
{
    struct raw_capture *capture = reading->capture;
    __u64 slot = capture->thread_pointer + ARCH_TLS_KEYS + (__u32)index * ARCH_TLS_KEY_BYTES;
    if ((__u32)index >= ARCH_TLS_KEY_COUNT)
        slot = memory_word(capture->thread_pointer + ARCH_TLS_MUSL_KEYS, reading->task, remote) +
               (__u32)index % ARCH_TLS_KEY_COUNT * sizeof(__u64);
    __u64 state = memory_word(slot, reading->task, remote);
    if (!state || memory_word(state + python_layout_of(reading)->thread_id, reading->task,
                              remote) != capture->thread_pointer)
        return 0;
    capture->progress.at = state;
    return 1;
}
READING_STEP(python_search_step)

/* From 3.11 a frame mostly lies just above its caller, so one read serves many. It keeps to the
 * pages that the frame itself is on. */
static __always_inline void python_look_at_frame(struct reading *reading, const bool remote)
{
    const struct python_layout *layout = python_layout_of(reading);
    struct python_progress *progress = python_progress_of(reading);
    __u64 last =
        layout->frame_position > layout->frame_entry ? layout->frame_position : layout->frame_entry;
    __u64 end = progress->frame + (last & ~7UL) + sizeof(__u64);
    if (progress->frame >= progress->window_start && end <= progress->window_end)
        return;
    __u64 size =
        end - (layout->entry_min ? progress->frame & -ARCH_PAGE_SIZE_MIN : progress->frame);
    barrier_var(size);
    if (size > sizeof(progress->window))
        size = sizeof(progress->window);
    progress->window_start = end - size;
    progress->window_end = end;
    memory_read(progress->window, size, end - size, reading->task, remote);
}

static __always_inline __u64 python_frame_word(const struct python_progress *progress, __u8 offset)
{
    return progress->window[(progress->frame + offset - progress->window_start) / sizeof(__u64) %
                            PYTHON_WINDOW_WORDS];
}

static __always_inline void python_read_frame(struct reading *reading,
                                              struct raw_runtime_frame *copy, const bool remote)
{
    const struct python_layout *layout = python_layout_of(reading);
    struct python_progress *progress = python_progress_of(reading);
    __u64 frame = progress->frame;
    python_look_at_frame(reading, remote);
    __u8 entry = python_frame_word(progress, layout->frame_entry) >> layout->frame_entry % 8 * 8;
    __u64 code = python_frame_word(progress, layout->frame_code) & ~PYTHON_REFERENCE_TAG;
    copy->position =
        python_frame_word(progress, layout->frame_position) - (layout->entry_min ? code : 0);
    progress->frame = python_frame_word(progress, layout->frame_previous);
    copy->anchor = 0;
    if (layout->entry_min && entry >= layout->entry_min && layout->c_frame_previous) {
        copy->anchor = progress->c_frame;
        progress->c_frame =
            memory_word(progress->c_frame + layout->c_frame_previous, reading->task, remote);
    } else if (layout->entry_min && entry >= layout->entry_min) {
        /* It is on the C stack itself, and runs nothing. */
        copy->anchor = frame;
        code = 0;
    }
    copy->code = code ? python_meet_code(reading, code, remote) : 0;
    copy->is_outermost = !progress->frame && (copy->code | copy->anchor);
}

/* Each turn sends a frame or a part of an excerpt. A loop in a loop would take more stack than
 * Linux 6.1 has left by here. */
static __always_inline long python_copy_step(__u64 index, struct reading *reading,
                                             const bool remote)
{
    if (reading->capture->progress.ring_full)
        return 1;
    if (python_progress_of(reading)->n_parts_left) {
        python_send_part(reading, remote);
        return 0;
    }
    struct raw_runtime_frame *copy =
        python_progress_of(reading)->frame ? runtime_add_frame(reading) : NULL;
    if (!copy)
        return 1;
    python_read_frame(reading, copy, remote);
    return 0;
}
READING_STEP(python_copy_step)

static __always_inline void python_copy(struct raw_capture *capture, struct task_struct *task,
                                        const bool remote)
{
    const struct kernel_runtime *runtime =
        runtime_find(task, capture->header.thread.pid, LANGUAGE_PYTHON);
    if (!runtime)
        return;
    bool wakes = false;
    __u64 futex = futex_of(task, &wakes);
    if (futex && !wakes && gil_of_futex(runtime, futex, task, remote))
        capture->flags |= CAPTURE_GIL_WAIT;

    struct python_progress *progress = bpf_ringbuf_reserve(&ring, sizeof(*progress), 0);
    struct runtime_walk walk = {{capture, task}, runtime};
    if (!runtime_begin(&walk, (struct runtime_batch *)progress, LANGUAGE_PYTHON))
        return;
    capture->progress.at = 0;
    READING_LOOP(2 * ARCH_TLS_KEY_COUNT, python_search_step, &walk, remote);
    progress->frame =
        memory_word(capture->progress.at + runtime->python.thread_frame, task, remote);
    progress->c_frame = progress->frame;
    if (runtime->python.has_c_frames)
        progress->frame =
            memory_word(progress->c_frame + runtime->python.c_frame_frame, task, remote);
    progress->n_parts_left = 0;
    progress->window_end = 0;
    progress->seed =
        excerpt_mix(excerpt_mix(task->group_leader->start_time, task->tgid), task->self_exec_id);
    capture->progress.budget = PYTHON_EXCERPTS_BYTES_MAX;
    READING_LOOP((1 + PYTHON_PART_COUNT) * RUNTIME_FRAMES_MAX, python_copy_step, &walk, remote);
    runtime_end(&walk);
}

/* Global, so it is verified once. */
__noinline int python_copy_current(struct raw_capture *capture)
{
    if (capture)
        python_copy(capture, bpf_get_current_task_btf(), false);
    return 0;
}
