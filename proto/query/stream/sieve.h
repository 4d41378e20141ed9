/* Chooses among the frames of stacks. A frame that is left out counts as the nearest of its callers
 * that is not. */
#pragma once

#include "proto/base/table.h"
#include "proto/query/stream/allowance.h"
#include "proto/wire/stack.h"

/* Of a stack that has a language's frames. Any other keeps all. */
enum frames_shown {
    FRAMES_ALL,
    FRAMES_LANGUAGE, /* without the runtime's machinery */
    FRAMES_NATIVE,   /* without the language's frames */
    FRAMES_COUNT,
};

extern const char *const frames_shown_names[FRAMES_COUNT];

struct frame_choice {
    enum frames_shown shown;
    bool hides_inlined;
};

/* Set the first member, and leave the rest zeroed. */
struct sieve {
    struct frame_choice choice;
    struct table by_language;
    struct table by_inlining;
};

/* The result shares frames as STACK does, so the work is in proportion to the stream. STACK may be
 * null, and must last until sieve_done(), as the result does. */
const struct stream_stack *sieve_apply(struct sieve *sieve, const struct stream_stack *stack,
                                       struct allowance *allowance);
/* Leaves it fit for use. */
void sieve_done(struct sieve *sieve);
