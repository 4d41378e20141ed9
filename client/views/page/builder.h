/* What the parts of a page's data share: each text, thread and call is written once, and they give
 * its number. Long tables are flat arrays of numbers, with a fixed count for each row. */
#pragma once

#include "proto/query/calltree.h"
#include "proto/query/input.h"

/* Set the first three members, and leave the rest zeroed. */
struct page_builder {
    struct buffer *out;
    struct calltree tree; /* by line, of the stacks under every choice of frames */
    bool has_language;    /* without one, the choices make no difference to a stack */

    /* Private. */
    struct sieve sieves[FRAMES_COUNT];
    struct table texts;
    struct table threads;
};

/* Call it before anything of INPUT's is written. */
void builder_turn_to(struct page_builder *builder, const struct input *input);
/* These two write a number, which is 0 for null. */
void builder_put_text(struct page_builder *builder, const char *text);
void builder_put_thread(struct page_builder *builder, const struct stream_thread *thread);
/* How many values of enum frames_shown, from the first, the page has stacks for. */
static inline int builder_count_choices(const struct page_builder *builder)
{
    return builder->has_language ? FRAMES_COUNT : 1;
}
const struct stream_stack *builder_sift(struct page_builder *builder, enum frames_shown shown,
                                        const struct stream_stack *stack);
/* Writes the node of KEY's stack for each choice of frames; 0 if KEY is null. */
void builder_put_stack(struct page_builder *builder, const struct sample_key *key);
/* Writes the members that those numbers refer to, but leaves the array of the tree's nodes empty.
 */
void builder_finish(struct page_builder *builder, size_t *nodes_offset);
void builder_done(struct page_builder *builder);

/* The parts. Each writes members of the object that is open. */
void page_put_clock(struct page_builder *builder, const struct input *input);
void page_put_samples(struct page_builder *builder, const struct store *store);
void page_put_stalls(struct page_builder *builder, const struct store *store);
void page_put_events(struct page_builder *builder, const struct store *store);
/* After every stack. RECORDED_AT is in nanoseconds since 1970, or 0. */
void page_put_sources(struct page_builder *builder, const char *folder, uint64_t recorded_at);
