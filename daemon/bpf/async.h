/* Follows a Swift async function's chain of contexts. They are on the heap, so the worker cannot
 * find them in the copy of the stack. */
#pragma once

#include "daemon/abi/sampling.h"
#include "daemon/bpf/memory.h"

#define ASYNC_FRAME_TAG (1ULL << 60)
/* How many frames below the leaf an async frame is looked for, and how large each may be. */
#define ASYNC_SEARCH_FRAMES 128
#define ASYNC_FRAME_BYTES_MAX (1UL << 20)
/* The bits that no aligned user address has. */
#define NOT_A_FRAME 0xffff800000000007ULL

struct async_context {
    __u64 parent;
    __u64 resume;
};

struct async_walk {
    struct task_struct *task;
    struct raw_segment *segment;
    __u64 frame;
    __u64 context;
};

/* Without frame pointers the register holds anything, so most searches end before a read. */
static __always_inline bool may_be_frame_above(__u64 frame, __u64 below)
{
    return !(frame & NOT_A_FRAME) && frame - below < ASYNC_FRAME_BYTES_MAX;
}

static __always_inline long async_search_step(struct async_walk *walk, const bool remote)
{
    __u64 saved = memory_word(walk->frame, walk->task, remote);
    if (!((saved ^ ASYNC_FRAME_TAG) & NOT_A_FRAME)) {
        walk->context = memory_word(walk->frame - sizeof(__u64), walk->task, remote);
        return 1;
    }
    if (!may_be_frame_above(saved, walk->frame + sizeof(__u64)))
        return 1;
    walk->frame = saved;
    return 0;
}

static __always_inline long async_chain_step(__u64 index, struct async_walk *walk,
                                             const bool remote)
{
    struct async_context context;
    if (index > ASYNC_DEPTH_MAX ||
        memory_read(&context, sizeof(context), walk->context, walk->task, remote) != 0)
        return 1;
    ((__u64 *)walk->segment->bytes)[index] = context.resume;
    walk->segment->length += sizeof(__u64);
    walk->context = context.parent;
    return !context.parent;
}

static long async_search_current_step(__u64 index, void *walk)
{
    return async_search_step(walk, false);
}

static long async_search_remote_step(__u64 index, void *walk)
{
    return async_search_step(walk, true);
}

static long async_chain_current_step(__u64 index, void *walk)
{
    return async_chain_step(index, walk, false);
}

static long async_chain_remote_step(__u64 index, void *walk)
{
    return async_chain_step(index, walk, true);
}

/* Returns how many segments it added to the capture at TIME, or -1 if the ring is full. It copies
 * one address more than a chain may have, which tells that it was cut. */
static __always_inline int async_copy(__u64 frame, __u64 time, struct task_struct *task,
                                      const bool remote)
{
    struct async_walk walk = {.task = task, .frame = frame};
    if (remote)
        bpf_loop(ASYNC_SEARCH_FRAMES, async_search_remote_step, &walk, 0);
    else
        bpf_loop(ASYNC_SEARCH_FRAMES, async_search_current_step, &walk, 0);
    if (!walk.context)
        return 0;

    struct raw_segment *segment =
        bpf_ringbuf_reserve(&ring, sizeof(*segment) + (ASYNC_DEPTH_MAX + 1) * sizeof(__u64), 0);
    if (!segment)
        return -1;
    segment->header.time = time;
    segment->header.kind = RAW_SEGMENT;
    segment->header.task = task->pid;
    segment->address = ASYNC_SEGMENT_ADDRESS;
    segment->length = 0;
    walk.segment = segment;
    if (remote)
        bpf_loop(ASYNC_DEPTH_MAX + 1, async_chain_remote_step, &walk, 0);
    else
        bpf_loop(ASYNC_DEPTH_MAX + 1, async_chain_current_step, &walk, 0);
    bpf_ringbuf_submit(segment, BPF_RB_NO_WAKEUP);
    return 1;
}

/* Global, so it is verified once. */
__noinline int async_copy_current(__u64 frame, __u64 time)
{
    return async_copy(frame, time, bpf_get_current_task_btf(), false);
}
