/* Which processes run a language whose frames are copied here, and how those are sent. */
#pragma once

#include "daemon/bpf/lib/loop.h"
#include "daemon/bpf/lib/memory.h"
#include "daemon/ipc/runtimes.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, RUNTIME_PROCESSES_MAX);
    __type(key, struct kernel_runtime_key);
    __type(value, struct kernel_runtime);
} runtime_processes SEC(".maps");

/* A struct raw_segment that is being put together. A record for each frame would cost three times
 * as much. There is no room on the stack, so it is reserved in the ring, and then discarded. */
struct runtime_batch {
    struct raw_header header;
    __u64 address;
    __u64 length;
    struct raw_runtime_frame frames[RUNTIME_SEGMENT_FRAMES];
};

struct runtime_walk {
    struct reading reading;
    const struct kernel_runtime *runtime;
    struct runtime_batch *batch;
};

/* The capturer's word for a new program may come before exec is over, so exec cannot delete the old
 * one's. Instead an entry belongs to the program that is running when it is first looked at. */
static __always_inline struct kernel_runtime *runtime_find(struct task_struct *task, __u32 pid,
                                                           const enum language language)
{
    if (!(settings.languages & 1U << language))
        return NULL;
    struct kernel_runtime_key key = {pid, language};
    struct kernel_runtime *runtime = bpf_map_lookup_elem(&runtime_processes, &key);
    if (!runtime)
        return NULL;
    __u64 program = task->self_exec_id + 1;
    if (runtime->program == 0)
        runtime->program = program;
    return runtime->program == program ? runtime : NULL;
}

/* From the current process, which has forked. */
static __always_inline void runtime_pass_on(__u32 parent, __u32 child, const enum language language)
{
    struct kernel_runtime *runtime = runtime_find(bpf_get_current_task_btf(), parent, language);
    struct kernel_runtime_key key = {child, language};
    if (runtime)
        bpf_map_update_elem(&runtime_processes, &key, runtime, BPF_ANY);
}

/* Returns false if the ring is full. */
static __always_inline bool runtime_begin(struct runtime_walk *walk, struct runtime_batch *batch,
                                          const enum language language)
{
    struct raw_capture *capture = walk->reading.capture;
    /* One test only: at a second, Linux 6.1 has forgotten the result of the first. */
    if (!batch) {
        capture->progress.ring_full = true;
        return false;
    }
    capture->progress.n_frames = 0;
    walk->batch = batch;
    batch->header.time = capture->header.time;
    batch->header.kind = RAW_SEGMENT;
    batch->header.task = capture->header.task;
    batch->address = RUNTIME_SEGMENT_ADDRESS + language;
    batch->length = 0;
    return true;
}

static __always_inline void runtime_flush(struct reading *reading)
{
    struct runtime_batch *batch = ((struct runtime_walk *)reading)->batch;
    __u64 length = batch->length;
    barrier_var(length);
    if (length == 0 || length > sizeof(batch->frames))
        return;
    if (bpf_ringbuf_output(&ring, batch, sizeof(struct raw_segment) + length, BPF_RB_NO_WAKEUP) < 0)
        reading->capture->progress.ring_full = true;
    reading->capture->n_segments++;
    batch->length = 0;
}

/* For the caller to fill in; null at the limit. */
static __always_inline struct raw_runtime_frame *runtime_add_frame(struct reading *reading)
{
    struct runtime_batch *batch = ((struct runtime_walk *)reading)->batch;
    __u32 index = reading->capture->progress.n_frames++;
    if (index >= RUNTIME_FRAMES_MAX)
        return NULL;
    if (batch->length == sizeof(batch->frames))
        runtime_flush(reading);
    batch->length += sizeof(*batch->frames);
    return &batch->frames[unoptimised(index) % RUNTIME_SEGMENT_FRAMES];
}

static __always_inline void runtime_end(struct runtime_walk *walk)
{
    runtime_flush(&walk->reading);
    ring_discard(walk->batch);
}
