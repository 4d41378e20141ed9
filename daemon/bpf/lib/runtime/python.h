/* Copies a CPython thread's frames. Code objects come and go too fast to be read later, so the
 * names and lines of each go into the ring as an excerpt when it is first seen. */
#pragma once

#include "daemon/bpf/lib/runtime/excerpt.h"
#include "daemon/bpf/lib/runtime/gil.h"

/* For one capture. What does not fit is sent with a later one. */
#define PYTHON_EXCERPTS_BYTES_MAX (1024 * 1024)
/* From 3.14 a reference to the code has a flag here. */
#define PYTHON_REFERENCE_TAG 1UL
/* So that no key is 0. */
#define PYTHON_KEY_BIT (1ULL << 63)

static __always_inline const struct python_layout *python_layout_of(struct reading *reading)
{
    return &((struct runtime_walk *)reading)->runtime->python;
}

/* Each thread keeps its state under a key of the C library's, with or without the GIL. */
static __always_inline long python_search_step(__u64 index, struct reading *reading,
                                               const bool remote)
{
    struct raw_capture *capture = reading->capture;
    __u64 slot = capture->thread_pointer + ARCH_TLS_KEYS + (__u32)index * ARCH_TLS_KEY_BYTES;
    __u64 state = memory_word(slot, reading->task, remote);
    if (!state || memory_word(state + python_layout_of(reading)->thread_id, reading->task,
                              remote) != capture->thread_pointer)
        return 0;
    capture->progress.python.frame = state;
    return 1;
}
READING_STEP(python_search_step)

/* Where the contents of a string, or of the table of lines, end. */
static __always_inline __u64 python_object_size(const struct python_layout *layout, __u64 object,
                                                bool is_string, struct task_struct *task,
                                                const bool remote)
{
    __u64 length = memory_word(object + PYTHON_OBJECT_LENGTH, task, remote);
    if (!is_string)
        return PYTHON_BYTES_DATA + length;
    __u64 state = memory_word(object + PYTHON_STRING_STATE, task, remote);
    return python_string_data(layout, state) + length * python_string_width(state);
}

/* What is freed leaves its address to the next object of that size, so addresses are not enough. */
static __always_inline __u64 python_mix_contents(struct reading *reading, __u64 key, __u64 object,
                                                 bool is_string, const bool remote)
{
    const struct python_layout *layout = python_layout_of(reading);
    struct python_progress *progress = &reading->capture->progress.python;
    __u64 size = python_object_size(layout, object, is_string, reading->task, remote);
    __u64 length = size - (is_string ? layout->ascii_data : PYTHON_BYTES_DATA);
    barrier_var(length);
    if (length > sizeof(progress->tail))
        length = sizeof(progress->tail);
    __builtin_memset(progress->tail, 0, sizeof(progress->tail));
    memory_read(progress->tail, length, object + size - length, reading->task, remote);
    key = excerpt_mix(key, size);
    for (__u32 i = 0; i < sizeof(progress->tail) / sizeof(*progress->tail); i++)
        key = excerpt_mix(key, progress->tail[i]);
    return key;
}

static __always_inline __u64 python_code_key(struct reading *reading, __u64 code, const bool remote)
{
    const struct python_layout *layout = python_layout_of(reading);
    __u64 key = excerpt_mix(reading->capture->progress.python.seed, code);
    key = excerpt_mix(key, memory_word(code + layout->code_identity, reading->task, remote));
    for (int part = 0; part <= PYTHON_LINES && !layout->has_versions; part++)
        key = python_mix_contents(
            reading, key, memory_word(code + layout->code_parts[part], reading->task, remote),
            part != PYTHON_LINES, remote);
    return key | PYTHON_KEY_BIT;
}

static __always_inline void python_send_part(struct reading *reading, const bool remote)
{
    const struct python_layout *layout = python_layout_of(reading);
    struct python_progress *progress = &reading->capture->progress.python;
    __u64 part = --progress->n_parts_left;
    __u64 object = progress->code;
    __u64 size = PYTHON_HEAD_BYTES;
    barrier_var(part);
    if (part <= PYTHON_LINES) {
        object = memory_word(object + layout->code_parts[part], reading->task, remote);
        size = python_object_size(layout, object, part != PYTHON_LINES, reading->task, remote);
    } else if (part == PYTHON_TYPE) {
        object = memory_word(object + PYTHON_OBJECT_TYPE, reading->task, remote);
    }
    progress->has_failed |= !excerpt_send(reading, progress->key, part, object, size, remote);
    __u64 *slot = excerpt_slot(progress->key);
    if (slot && progress->n_parts_left == 0 && !progress->has_failed)
        *slot = excerpt_stamp(reading->capture, progress->key);
}

/* Returns the key of CODE, and has its excerpt sent next unless that has been done. */
static __always_inline __u64 python_meet_code(struct reading *reading, __u64 code,
                                              const bool remote)
{
    struct python_progress *progress = &reading->capture->progress.python;
    __u64 key = python_code_key(reading, code, remote);
    __u64 *slot = excerpt_slot(key);
    progress->code = code;
    progress->key = key;
    progress->n_parts_left =
        slot && *slot != excerpt_stamp(reading->capture, key) ? PYTHON_PART_COUNT : 0;
    progress->has_failed = false;
    return key;
}

static __always_inline void python_read_frame(struct reading *reading,
                                              struct raw_runtime_frame *copy, const bool remote)
{
    const struct python_layout *layout = python_layout_of(reading);
    struct python_progress *progress = &reading->capture->progress.python;
    struct task_struct *task = reading->task;
    __u64 flags = memory_word(progress->frame + (layout->frame_entry & ~7), task, remote);
    bool is_entry =
        layout->entry_min && (__u8)(flags >> layout->frame_entry % 8 * 8) >= layout->entry_min;
    __u64 code =
        memory_word(progress->frame + layout->frame_code, task, remote) & ~PYTHON_REFERENCE_TAG;
    copy->anchor = 0;
    if (is_entry && layout->c_frame_previous) {
        copy->anchor = progress->c_frame;
        progress->c_frame = memory_word(progress->c_frame + layout->c_frame_previous, task, remote);
    } else if (is_entry) {
        /* It is on the C stack itself, and runs nothing. */
        copy->anchor = progress->frame;
        code = 0;
    }
    copy->position = memory_word(progress->frame + layout->frame_position, task, remote) -
                     (layout->entry_min ? code : 0);
    copy->code = code ? python_meet_code(reading, code, remote) : 0;
    progress->frame = memory_word(progress->frame + layout->frame_previous, task, remote);
    copy->is_outermost = !progress->frame && (copy->code | copy->anchor);
}

/* Each turn sends a frame or a part of an excerpt. A loop in a loop would take more stack than
 * Linux 6.1 has left by here. */
static __always_inline long python_copy_step(__u64 index, struct reading *reading,
                                             const bool remote)
{
    struct raw_capture *capture = reading->capture;
    if (capture->progress.ring_full)
        return 1;
    if (capture->progress.python.n_parts_left) {
        python_send_part(reading, remote);
        return 0;
    }
    struct raw_segment *segment =
        capture->progress.python.frame ? runtime_reserve_frame(reading) : NULL;
    if (!segment)
        return 1;
    python_read_frame(reading, (struct raw_runtime_frame *)segment->bytes, remote);
    runtime_submit_frame(segment, capture, LANGUAGE_PYTHON);
    return 0;
}
READING_STEP(python_copy_step)

static __always_inline void python_copy(struct raw_capture *capture, struct task_struct *task,
                                        const bool remote)
{
    struct runtime_walk walk = {{capture, task},
                                runtime_find(task, capture->header.thread.pid, LANGUAGE_PYTHON)};
    struct python_progress *progress = &capture->progress.python;
    if (!walk.runtime)
        return;
    bool wakes = false;
    __u64 futex = futex_of(task, &wakes);
    if (futex && !wakes && gil_of_futex(walk.runtime, futex, task, remote))
        capture->flags |= CAPTURE_GIL_WAIT;

    const struct python_layout *layout = &walk.runtime->python;
    progress->frame = 0;
    READING_LOOP(ARCH_TLS_KEY_COUNT, python_search_step, &walk, remote);
    progress->frame = memory_word(progress->frame + layout->thread_frame, task, remote);
    progress->c_frame = progress->frame;
    if (layout->has_c_frames)
        progress->frame = memory_word(progress->c_frame + layout->c_frame_frame, task, remote);
    progress->n_parts_left = 0;
    progress->seed =
        excerpt_mix(excerpt_mix(task->group_leader->start_time, task->tgid), task->self_exec_id);
    capture->progress.n_frames = 0;
    capture->progress.budget = PYTHON_EXCERPTS_BYTES_MAX;
    READING_LOOP((1 + PYTHON_PART_COUNT) * RUNTIME_FRAMES_MAX, python_copy_step, &walk, remote);
}

/* Global, so it is verified once. */
__noinline int python_copy_current(struct raw_capture *capture)
{
    if (capture)
        python_copy(capture, bpf_get_current_task_btf(), false);
    return 0;
}
