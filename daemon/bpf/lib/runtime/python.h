/* Copies a CPython thread's frames. Code objects come and go too fast to be read later, so the
 * names and lines of each go into the ring as an excerpt when it is first seen. */
#pragma once

#include "daemon/bpf/lib/runtime/excerpt.h"
#include "daemon/bpf/lib/runtime/gil.h"

/* So much of the end of a name, or of a table of lines, goes into the key of its code. */
#define PYTHON_TAIL_WORDS 4
/* For one capture. What does not fit is sent with a later one. */
#define PYTHON_EXCERPTS_BYTES_MAX (1024 * 1024)
/* From 3.14 a reference to the code has a flag here. */
#define PYTHON_REFERENCE_TAG 1UL

/* In the capture's progress, `at` is the thread's state and then a frame, `end` the structure on
 * the C stack that belongs to that frame, and `by_page_until` the seed of this program's keys. */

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
    capture->progress.at = state;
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
static __always_inline __u64 python_mix_contents(__u64 key, __u64 object, __u64 size,
                                                 __u64 header_size, struct task_struct *task,
                                                 const bool remote)
{
    __u64 tail[PYTHON_TAIL_WORDS] = {0};
    __u64 length = size - header_size;
    barrier_var(length);
    if (length > sizeof(tail))
        length = sizeof(tail);
    memory_read(tail, length, object + size - length, task, remote);
    key = excerpt_mix(key, size);
    for (int i = 0; i < PYTHON_TAIL_WORDS; i++)
        key = excerpt_mix(key, tail[i]);
    return key;
}

static __always_inline __u64 python_code_key(const struct python_layout *layout, __u64 code,
                                             __u64 seed, struct task_struct *task,
                                             const bool remote)
{
    __u64 key = excerpt_mix(seed, code);
    key = excerpt_mix(key, memory_word(code + layout->code_identity, task, remote));
    if (layout->has_versions)
        return excerpt_mix(key, memory_word(code + layout->code_parts[PYTHON_NAME], task, remote));
    for (int part = 0; part <= PYTHON_LINES; part++) {
        bool is_string = part != PYTHON_LINES;
        __u64 object = memory_word(code + layout->code_parts[part], task, remote);
        key = python_mix_contents(key, object,
                                  python_object_size(layout, object, is_string, task, remote),
                                  is_string ? layout->ascii_data : PYTHON_BYTES_DATA, task, remote);
    }
    return key;
}

/* Each turn sends one part. In the progress's first waiting range are the code and its key. */
static __always_inline long python_excerpt_step(__u64 index, struct reading *reading,
                                                const bool remote)
{
    const struct python_layout *layout = python_layout_of(reading);
    struct memory_range *code = &reading->capture->progress.waiting[0];
    __u64 object = code->start;
    __u64 size = PYTHON_HEAD_BYTES;
    if (index == PYTHON_TYPE)
        object = memory_word(object + PYTHON_OBJECT_TYPE, reading->task, remote);
    if (index <= PYTHON_LINES) {
        object = memory_word(object + layout->code_parts[index], reading->task, remote);
        size = python_object_size(layout, object, index != PYTHON_LINES, reading->task, remote);
    }
    reading->capture->progress.stop_at_hole |=
        !excerpt_send(reading, code->end, index, object, size, remote);
    return 0;
}
READING_STEP(python_excerpt_step)

/* Returns the key of CODE, which is not 0. */
static __always_inline __u64 python_send_code(struct reading *reading, __u64 code,
                                              const bool remote)
{
    struct raw_capture *capture = reading->capture;
    struct capture_progress *progress = &capture->progress;
    __u64 key = python_code_key(python_layout_of(reading), code, progress->by_page_until,
                                reading->task, remote) |
                1ULL << 63;
    __u64 *slot = excerpt_slot(key);
    if (!slot || *slot == excerpt_stamp(capture, key))
        return key;
    progress->waiting[0] = (struct memory_range){code, key};
    progress->stop_at_hole = false;
    READING_LOOP(PYTHON_PART_COUNT, python_excerpt_step, reading, remote);
    if (!progress->stop_at_hole)
        *slot = excerpt_stamp(capture, key);
    return key;
}

static __always_inline long python_frame_step(__u64 index, struct reading *reading,
                                              const bool remote)
{
    const struct python_layout *layout = python_layout_of(reading);
    struct capture_progress *progress = &reading->capture->progress;
    struct task_struct *task = reading->task;
    __u64 frame = progress->at;
    __u64 code = memory_word(frame + layout->frame_code, task, remote) & ~PYTHON_REFERENCE_TAG;
    __u64 flags = memory_word(frame + (layout->frame_entry & ~7), task, remote);
    bool is_entry =
        layout->entry_min && (__u8)(flags >> layout->frame_entry % 8 * 8) >= layout->entry_min;
    struct raw_runtime_frame copy = {0};
    if (is_entry && layout->c_frame_previous) {
        copy.anchor = progress->end;
        progress->end = memory_word(progress->end + layout->c_frame_previous, task, remote);
    } else if (is_entry) {
        /* It is on the C stack itself, and runs nothing. */
        copy.anchor = frame;
        code = 0;
    }
    if (code)
        copy.code = python_send_code(reading, code, remote);
    copy.position =
        memory_word(frame + layout->frame_position, task, remote) - (layout->entry_min ? code : 0);
    progress->at = memory_word(frame + layout->frame_previous, task, remote);
    copy.is_outermost = !progress->at && (copy.code | copy.anchor);
    return !runtime_send_frame(reading->capture, LANGUAGE_PYTHON, copy) || !progress->at;
}
READING_STEP(python_frame_step)

static __always_inline void python_copy(struct raw_capture *capture, struct task_struct *task,
                                        const bool remote)
{
    struct runtime_walk walk = {{capture, task},
                                runtime_find(task, capture->header.thread.pid, LANGUAGE_PYTHON)};
    struct capture_progress *progress = &capture->progress;
    if (!walk.runtime)
        return;
    bool wakes = false;
    __u64 futex = futex_of(task, &wakes);
    if (futex && !wakes && gil_of_futex(walk.runtime, futex, task, remote))
        capture->flags |= CAPTURE_GIL_WAIT;

    const struct python_layout *layout = &walk.runtime->python;
    progress->at = 0;
    READING_LOOP(ARCH_TLS_KEY_COUNT, python_search_step, &walk, remote);
    progress->end = progress->at = memory_word(progress->at + layout->thread_frame, task, remote);
    if (layout->has_c_frames)
        progress->at = memory_word(progress->end + layout->c_frame_frame, task, remote);
    if (!progress->at)
        return;
    progress->budget = PYTHON_EXCERPTS_BYTES_MAX;
    progress->by_page_until =
        excerpt_mix(excerpt_mix(task->group_leader->start_time, task->tgid), walk.runtime->program);
    READING_LOOP(RUNTIME_FRAMES_MAX, python_frame_step, &walk, remote);
}

/* Global, so it is verified once. */
__noinline int python_copy_current(struct raw_capture *capture)
{
    if (capture)
        python_copy(capture, bpf_get_current_task_btf(), false);
    return 0;
}
