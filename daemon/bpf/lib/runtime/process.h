/* Which processes run a language whose frames are copied here, and how one such frame is sent. */
#pragma once

#include "daemon/bpf/lib/memory.h"
#include "daemon/ipc/runtimes.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, RUNTIME_PROCESSES_MAX);
    __type(key, struct kernel_runtime_key);
    __type(value, struct kernel_runtime);
} runtime_processes SEC(".maps");

struct runtime_walk {
    struct reading reading;
    const struct kernel_runtime *runtime;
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

/* Room for a struct raw_runtime_frame; null at the limit, or if the ring is full. */
static __always_inline struct raw_segment *runtime_reserve_frame(struct reading *reading)
{
    if (reading->capture->progress.n_frames++ >= RUNTIME_FRAMES_MAX)
        return NULL;
    return segment_reserve(reading->capture, sizeof(struct raw_runtime_frame));
}

static __always_inline void runtime_submit_frame(struct raw_segment *segment,
                                                 struct raw_capture *capture,
                                                 const enum language language)
{
    segment_submit(segment, capture, RUNTIME_SEGMENT_ADDRESS + language,
                   sizeof(struct raw_runtime_frame));
}
