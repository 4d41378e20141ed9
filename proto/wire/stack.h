/* Frames and stacks. A stack holds only the frames that it adds to those of an earlier one, at two
 * or four bytes each. So stacks form a tree, in which the frame at any depth is found in
 * logarithmic time. */
#pragma once

#include "proto/base/memory.h"
#include "proto/wire/model.h"

#include <stdbool.h>

struct stream_module {
    const char *name;
    const char *path; /* these two may be null */
    const char *build_id;
};

struct stream_frame {
    /* These three say which function it is. A later `rename` changes them, file and line. */
    const char *function;
    const char *suffix;       /* such as its parameters; null if it has none */
    const char *defined_in;   /* FILE or FILE:LINE; null unless it is private to that file */
    const char *const *label; /* see frame_label(); may be null */
    const struct stream_module *module;
    const char *file; /* null if unknown */
    uint64_t address;
    uint32_t line;
    uint32_t index; /* in its frame list */
    bool has_address;
    bool inlined;
    uint8_t language;  /* an enum language */
    bool is_machinery; /* a runtime's own code, such as its interpreter */
};

/* What a view calls FRAME's function: its name, with as much more as tells it from its namesakes.
 */
static inline const char *frame_label(const struct stream_frame *frame)
{
    return frame->label ? *frame->label : frame->function;
}

struct frame_list {
    struct stream_frame **items;
    size_t count, capacity;
};

struct stream_stack {
    const struct frame_list *frames;
    const struct stream_stack *outer; /* holds the innermost of the shared frames; null if none */
    const struct stream_stack *skip;  /* that one, or one further out */
    uint32_t level;                   /* how many stacks are outside it */
    uint32_t n_shared;
    uint32_t n_frames; /* with the shared ones, and those of an async chain, which come last */
    uint32_t async_index;
    uint32_t n_async;
    uint16_t flags;
    uint8_t end;    /* an enum stack_end */
    bool is_narrow; /* `own` holds indexes of 16 bits */
    uint32_t own[]; /* indexes in `frames`, innermost first */
};

/* The bytes that a stack takes, if stack_fill() gives it N_OWN of FRAMES. */
size_t stack_size(const struct frame_list *frames, size_t n_own);
/* After stack_attach(): sets its own frames, in as little room as its frame list allows. */
void stack_fill(struct stream_stack *stack, const uint32_t *indexes);

/* The index of the own frame that is POSITION from the innermost. */
static inline uint32_t stack_own(const struct stream_stack *stack, size_t position)
{
    return stack->is_narrow ? ((const uint16_t *)stack->own)[position] : stack->own[position];
}

/* Joins STACK, which has N_OWN frames, to the outermost N_SHARED of BASE. */
void stack_attach(struct stream_stack *stack, const struct frame_list *frames, size_t n_own,
                  const struct stream_stack *base, uint32_t n_shared);

/* A place in a stack, on the way from its innermost frame outwards. */
struct stack_cursor {
    const struct stream_stack *holder;
    uint32_t depth; /* how many frames are left, the next one included */
};

/* At the frame of STACK that has DEPTH - 1 callers. */
struct stack_cursor stack_seek(const struct stream_stack *stack, uint32_t depth);

/* STACK may be null. */
static inline struct stack_cursor stack_begin(const struct stream_stack *stack)
{
    return stack_seek(stack, stack ? stack->n_frames : 0);
}

/* There must be one. */
static inline uint32_t stack_next_index(struct stack_cursor *cursor)
{
    const struct stream_stack *holder = cursor->holder;
    uint32_t index = stack_own(holder, holder->n_frames - cursor->depth);
    if (--cursor->depth == holder->n_shared)
        cursor->holder = holder->outer;
    return index;
}

/* Writes what MAP has at the index of each frame, from AT outwards as far as the one that has FLOOR
 * callers, which comes first. Returns all the bits that are set in any. */
uint32_t stack_map(struct stack_cursor at, uint32_t floor, const uint32_t *map, uint32_t *values);

/* Null at the end. */
static inline const struct stream_frame *stack_next(struct stack_cursor *cursor)
{
    const struct frame_list *frames = cursor->depth > 0 ? cursor->holder->frames : NULL;
    return frames ? frames->items[stack_next_index(cursor)] : NULL;
}
