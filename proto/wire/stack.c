#include "proto/wire/stack.h"

static const struct segment *holder_of(const struct segment *segment, uint32_t depth)
{
    if (depth == 0)
        return NULL;
    while (segment->depth >= depth)
        segment = segment->skip->depth >= depth ? segment->skip : segment->outer;
    return segment;
}

const struct stream_link *segment_link(const struct segment *segment, uint32_t depth)
{
    const struct segment *holder = holder_of(segment, depth);
    return holder ? &holder->links[holder->depth + holder->n_links - depth] : NULL;
}

/* Two skips of equal length make a longer one, as in Myers's random-access stack. */
static const struct segment *skip_from(const struct segment *outer)
{
    const struct segment *next = outer->skip;
    return outer->level - next->level == next->level - next->skip->level ? next->skip : outer;
}

void segment_attach(struct segment *segment, const struct segment *base, uint32_t depth)
{
    const struct segment *outer = holder_of(base, depth);
    segment->outer = outer;
    segment->skip = outer ? skip_from(outer) : segment;
    segment->level = outer ? outer->level + 1 : 0;
    segment->depth = depth;
    const struct stream_link *caller = segment_link(outer, depth);
    for (uint32_t i = segment->n_links; i-- > 0; caller = &segment->links[i])
        segment->links[i].caller = caller;
}
