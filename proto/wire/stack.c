#include "proto/wire/stack.h"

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
