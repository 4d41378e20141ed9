/* Gives ids to stacks. Each holds only the frames in which it differs from the earlier stack that
 * it has most callers in common with, so finding one takes a lookup for each fork on its way, and
 * none for each frame. */
#pragma once

#include "proto/base/slots.h"
#include "proto/base/table.h"
#include "proto/wire/stack.h"

struct known_stack {
    struct stream_stack *stack;
    uint32_t base; /* the stack that it shares frames with, or 0 */
};

/* What tells apart stacks with the same frames. */
struct stack_state {
    uint32_t flags;
    uint32_t end;
    uint32_t n_async;
};

/* Indexed by id, so the first item is unused. */
struct known_stacks {
    const struct frame_list *frames;
    struct known_stack *items;
    size_t count, capacity;
    size_t n_frames;       /* that they hold */
    struct slots forks;    /* those with frames of their own, by where those begin */
    struct table variants; /* the ids of the others */
};

void known_stacks_init(struct known_stacks *stacks, const struct frame_list *frames);
/* FRAMES are indexes, outermost first. */
uint32_t known_stacks_add(struct known_stacks *stacks, const uint32_t *frames, size_t n_frames,
                          struct stack_state state);
void known_stacks_done(struct known_stacks *stacks);
