/* Copies of a stream's threads and stacks, for a view that outlasts a `forget`. */
#pragma once

#include "proto/base/table.h"
#include "proto/query/stream/allowance.h"
#include "proto/wire/record.h"

/* Set the first member, and leave the rest zeroed. Equal things are kept once. */
struct keepsakes {
    struct allowance *allowance; /* may be null */
    struct table texts;
    struct table threads;
    struct table modules;
    struct table frames;
    struct table stacks;
    struct frame_list frame_list;
};

/* Each gives null for null. */
const char *keepsake_text(struct keepsakes *keepsakes, const char *text);
const struct stream_thread *keepsake_thread(struct keepsakes *keepsakes,
                                            const struct stream_thread *thread);
const struct stream_stack *keepsake_stack(struct keepsakes *keepsakes,
                                          const struct stream_stack *stack);
void keepsakes_done(struct keepsakes *keepsakes);
