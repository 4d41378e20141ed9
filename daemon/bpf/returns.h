/* A return probe, ours or anyone's, replaces a return address on the stack with a trampoline's.
 * The kernel keeps the originals, and each is sent as a segment that overrides the stack's copy. */
#pragma once

#include "daemon/bpf/memory.h"

/* The kernel's own limit. */
#define RETURN_PROBES_MAX 64

struct return_list {
    struct memory_copy *copy;
    struct return_instance *next;
};

static long copy_return_step(__u32 index, void *argument)
{
    struct return_list *list = argument;
    struct return_instance *instance = list->next;
    if (!instance)
        return 1;
    struct raw_segment *segment = bpf_ringbuf_reserve(&ring, sizeof(*segment) + sizeof(__u64), 0);
    if (!segment) {
        list->copy->ring_full = true;
        return 1;
    }
    segment->header.time = list->copy->time;
    segment->header.kind = RAW_SEGMENT;
    segment->header.task = list->copy->task;
    segment->address = BPF_CORE_READ(instance, stack);
    segment->length = sizeof(__u64);
    *(__u64 *)segment->bytes = BPF_CORE_READ(instance, orig_ret_vaddr);
    bpf_ringbuf_submit(segment, BPF_RB_NO_WAKEUP);
    list->copy->n_segments++;
    list->next = BPF_CORE_READ(instance, next);
    return 0;
}

static __always_inline void returns_copy(struct raw_capture *capture, struct memory_copy *copy,
                                         struct task_struct *task)
{
    if (!bpf_core_field_exists(task->utask) || (capture->flags & CAPTURE_32BIT))
        return;
    struct uprobe_task *state = BPF_CORE_READ(task, utask);
    if (!state)
        return;
    struct return_list list = {copy, BPF_CORE_READ(state, return_instances)};
    bpf_loop(RETURN_PROBES_MAX, copy_return_step, &list, 0);
    capture->flags |= CAPTURE_PATCHED;
}
