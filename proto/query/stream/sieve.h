/* Chooses among the frames of stacks that have a language's. A frame that is left out counts as the
 * nearest of its callers that is not. Any other stack passes as it is. */
#pragma once

#include "proto/base/table.h"
#include "proto/query/stream/allowance.h"
#include "proto/wire/stack.h"

enum frames_shown {
    FRAMES_ALL,
    FRAMES_LANGUAGE, /* without the runtime's machinery */
    FRAMES_NATIVE,   /* without the language's frames */
    FRAMES_COUNT,
};

extern const char *const frames_shown_names[FRAMES_COUNT];

/* Set the first member, and leave the rest zeroed. */
struct sieve {
    enum frames_shown shown;
    struct table by_stack;
};

/* The result shares frames as STACK does, so the work is in proportion to the stream. STACK must
 * last until sieve_done(), as the result does. */
const struct stream_stack *sieve_apply(struct sieve *sieve, const struct stream_stack *stack,
                                       struct allowance *allowance);
/* Leaves it fit for use. */
void sieve_done(struct sieve *sieve);
