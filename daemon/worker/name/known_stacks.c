#include "daemon/worker/name/known_stacks.h"

/* After the outermost DEPTH frames of the stack BASE. */
struct place {
    uint32_t base;
    uint32_t depth;
};

void known_stacks_init(struct known_stacks *stacks, const struct frame_list *frames)
{
    *stacks = (struct known_stacks){frames};
    *ARRAY_PUSH(stacks->items, stacks->count, stacks->capacity) = (struct known_stack){0};
}

/* The frame of STACK's own that has DEPTH callers. */
static uint32_t own_frame_at(const struct stream_stack *stack, uint32_t depth)
{
    return stack->own[stack->n_frames - 1 - depth];
}

static struct slot_search search_for(struct place place, uint32_t frame)
{
    const uint32_t key[] = {place.base, place.depth, frame};
    return slots_search(key, sizeof(key));
}

/* The stack that goes on from PLACE with FRAME, or 0. */
static uint32_t find_fork(const struct known_stacks *stacks, struct place place, uint32_t frame)
{
    struct slot_search search = search_for(place, frame);
    for (uint32_t id; slots_next(&stacks->forks, &search, &id);) {
        const struct known_stack *known = &stacks->items[id];
        if (known->base == place.base && known->stack->n_shared == place.depth &&
            own_frame_at(known->stack, place.depth) == frame)
            return id;
    }
    return 0;
}

/* As far as any stack goes the same way. */
static struct place follow(const struct known_stacks *stacks, const uint32_t *frames,
                           size_t n_frames)
{
    struct place place = {0};
    for (uint32_t id;
         place.depth < n_frames && (id = find_fork(stacks, place, frames[place.depth])) != 0;) {
        const struct stream_stack *stack = stacks->items[id].stack;
        place.base = id;
        while (place.depth < n_frames && place.depth < stack->n_frames &&
               own_frame_at(stack, place.depth) == frames[place.depth])
            place.depth++;
    }
    return place;
}

static uint32_t add(struct known_stacks *stacks, struct place place, const uint32_t *frames,
                    size_t n_frames, struct stack_state state)
{
    size_t n_own = n_frames - place.depth;
    struct stream_stack *stack = xmalloc(sizeof(*stack) + n_own * sizeof(*stack->own));
    *stack = (struct stream_stack){.flags = state.flags,
                                   .end = state.end,
                                   .n_async = state.n_async,
                                   .async_index = state.n_async > 0 ? n_frames - state.n_async : 0};
    for (size_t i = 0; i < n_own; i++)
        stack->own[i] = frames[n_frames - 1 - i];
    stack_attach(stack, stacks->frames, n_own, stacks->items[place.base].stack, place.depth);
    stacks->n_frames += n_own;
    *ARRAY_PUSH(stacks->items, stacks->count, stacks->capacity) =
        (struct known_stack){stack, place.base};
    return stacks->count - 1;
}

uint32_t known_stacks_add(struct known_stacks *stacks, const uint32_t *frames, size_t n_frames,
                          struct stack_state state)
{
    struct place place = follow(stacks, frames, n_frames);
    if (place.depth < n_frames) {
        uint32_t id = add(stacks, place, frames, n_frames, state);
        slots_add(&stacks->forks, search_for(place, frames[place.depth]), id);
        return id;
    }
    const struct stream_stack *same = stacks->items[place.base].stack;
    if (same && same->n_frames == n_frames && same->flags == state.flags &&
        same->end == state.end && same->n_async == state.n_async)
        return place.base;
    const uint32_t key[] = {place.base, place.depth, state.flags, state.end, state.n_async};
    uint32_t *id = TABLE_INSERT(&stacks->variants, key, uint32_t, NULL);
    *id = *id ?: add(stacks, place, frames, n_frames, state);
    return *id;
}

void known_stacks_done(struct known_stacks *stacks)
{
    ARRAY_FOREACH (known, stacks->items, stacks->count)
        free(known->stack);
    free(stacks->items);
    slots_done(&stacks->forks);
    table_done(&stacks->variants);
}
