#include "proto/wire/stack.h"

#include <string.h>
#include <sys/param.h>

struct stack_cursor stack_seek(const struct stream_stack *stack, uint32_t depth)
{
    while (depth > 0 && stack->n_shared >= depth)
        stack = stack->skip->n_shared >= depth ? stack->skip : stack->outer;
    return (struct stack_cursor){depth > 0 ? stack : NULL, depth};
}

/* Two skips of equal length make a longer one, as in Myers's random-access stack. */
static const struct stream_stack *skip_from(const struct stream_stack *outer)
{
    const struct stream_stack *next = outer->skip;
    return outer->level - next->level == next->level - next->skip->level ? next->skip : outer;
}

void stack_attach(struct stream_stack *stack, const struct frame_list *frames, size_t n_own,
                  const struct stream_stack *base, uint32_t n_shared)
{
    const struct stream_stack *outer = stack_seek(base, n_shared).holder;
    stack->frames = frames;
    stack->outer = outer;
    stack->skip = outer ? skip_from(outer) : stack;
    stack->level = outer ? outer->level + 1 : 0;
    stack->n_shared = n_shared;
    stack->n_frames = n_shared + n_own;
}

static bool allows_narrow(const struct frame_list *frames)
{
    return frames->count <= UINT16_MAX + 1;
}

size_t stack_size(const struct frame_list *frames, size_t n_own)
{
    return sizeof(struct stream_stack) +
           n_own * (allows_narrow(frames) ? sizeof(uint16_t) : sizeof(uint32_t));
}

void stack_fill(struct stream_stack *stack, const uint32_t *indexes)
{
    size_t n_own = stack->n_frames - stack->n_shared;
    stack->is_narrow = allows_narrow(stack->frames);
    if (!stack->is_narrow) {
        memcpy(stack->own, indexes, n_own * sizeof(*indexes));
        return;
    }
    uint16_t *narrow = (uint16_t *)stack->own;
    for (size_t i = 0; i < n_own; i++)
        narrow[i] = (uint16_t)indexes[i];
}

uint32_t stack_map(struct stack_cursor at, uint32_t floor, const uint32_t *map, uint32_t *values)
{
    uint32_t bits = 0;
    for (; at.depth > floor; at.holder = at.holder->outer) {
        const struct stream_stack *holder = at.holder;
        size_t position = holder->n_frames - at.depth;
        uint32_t *value = values + (at.depth - floor);
        at.depth = MAX(holder->n_shared, floor);
        const uint32_t *end = values + (at.depth - floor);
        /* The same loop twice, so that neither has to ask for each frame. */
        if (holder->is_narrow) {
            while (value > end)
                bits |= *--value = map[((const uint16_t *)holder->own)[position++]];
        } else {
            while (value > end)
                bits |= *--value = map[holder->own[position++]];
        }
    }
    return bits;
}
