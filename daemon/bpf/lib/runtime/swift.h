/* Follows a Swift async function's chain of contexts. They are on the heap, so the worker cannot
 * find them in the copy of the stack. */
#pragma once

#include "daemon/bpf/lib/window.h"
#include "daemon/ipc/sampling.h"

/* How many frames below the leaf an async frame is looked for, and how large each may be. */
#define ASYNC_SEARCH_FRAMES 128
#define ASYNC_FRAME_BYTES_MAX (1UL << 20)
/* The bits that no aligned user address has. */
#define NOT_A_FRAME 0xffff800000000007ULL

struct async_context {
    __u64 parent;
    __u64 resume;
};

/* In the capture's progress, `at` is a frame until a context is found, and `end` that context. */
struct async_walk {
    struct reading reading;
    union {
        struct window *window;       /* while it searches */
        struct raw_segment *segment; /* from then on */
    };
};

/* Without frame pointers the register holds anything, so most searches end before a read. */
static __always_inline bool may_be_frame_above(__u64 frame, __u64 below)
{
    return !(frame & NOT_A_FRAME) && frame - below < ASYNC_FRAME_BYTES_MAX;
}

static __always_inline long async_search_step(__u64 index, struct reading *reading,
                                              const bool remote)
{
    struct capture_progress *walk = &reading->capture->progress;
    struct window *window = ((struct async_walk *)reading)->window;
    __u64 saved = window_word(window, walk->at, reading->task, remote);
    if (!((saved ^ ASYNC_FRAME_BIT) & NOT_A_FRAME)) {
        walk->end = memory_word(walk->at - sizeof(__u64), reading->task, remote);
        return 1;
    }
    if (!may_be_frame_above(saved, walk->at + sizeof(__u64)))
        return 1;
    walk->at = saved;
    return 0;
}
READING_STEP(async_search_step)

static __always_inline long async_chain_step(__u64 index, struct reading *reading,
                                             const bool remote)
{
    struct raw_segment *segment = ((struct async_walk *)reading)->segment;
    struct capture_progress *walk = &reading->capture->progress;
    struct async_context context;
    if (index > ASYNC_DEPTH_MAX ||
        memory_read(&context, sizeof(context), walk->end, reading->task, remote) != 0)
        return 1;
    ((__u64 *)segment->bytes)[index] = context.resume;
    segment->length += sizeof(__u64);
    walk->end = context.parent;
    return !context.parent;
}
READING_STEP(async_chain_step)

/* Searches from the frame that the capture's progress is at. It copies one address more than a
 * chain may have, which tells that it was cut. */
static __always_inline void async_copy(struct raw_capture *capture, struct task_struct *task,
                                       const bool remote)
{
    struct async_walk walk = {{capture, task}, .window = window_take()};
    capture->progress.end = 0;
    READING_LOOP(ASYNC_SEARCH_FRAMES, async_search_step, &walk, remote);
    window_release(walk.window);
    if (!capture->progress.end)
        return;

    struct raw_segment *segment = segment_reserve(capture, (ASYNC_DEPTH_MAX + 1) * sizeof(__u64));
    if (!segment)
        return;
    segment->length = 0;
    walk.segment = segment;
    READING_LOOP(ASYNC_DEPTH_MAX + 1, async_chain_step, &walk, remote);
    segment_submit(segment, capture, ASYNC_SEGMENT_ADDRESS, segment->length);
}

/* Global, so it is verified once. */
__noinline int async_copy_current(struct raw_capture *capture)
{
    if (capture)
        async_copy(capture, NULL, false);
    return 0;
}
