#include "client/views/stalls/place.h"

#include "proto/base/text.h"

/* Frames that are passed over at most, so that a sample costs the same however deep it is. */
#define SKIPPED_MAX 128

static const char *const runtime_modules[] = {"libc.so", "libc-",    "libpthread", "libstdc++",
                                              "libc++",  "libgcc_s", "libm.so",    "ld-linux",
                                              "ld-musl", "[vdso]",   NULL};
/* For the same code when it is inlined or linked statically. */
static const char *const runtime_functions[] = {"__",    "pthread_", "futex_",   "lll_",
                                                "std::", "core::",   "runtime.", NULL};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !(text[0] == (*prefixes)[0] && text_after(text, *prefixes)))
        prefixes++;
    return *prefixes != NULL;
}

static bool is_runtime(const struct stream_frame *frame)
{
    return starts_with_any(frame->module->name, runtime_modules) ||
           starts_with_any(frame->function, runtime_functions) ||
           text_equal(frame->function, "_start");
}

static const char *next_own(struct stack_cursor *at, bool with_inlined)
{
    const struct stream_frame *frame;
    for (int n_skipped = 0; n_skipped <= SKIPPED_MAX && (frame = stack_next(at)); n_skipped++)
        if ((with_inlined || !frame->inlined) && !is_runtime(frame))
            return frame_label(frame);
    return NULL;
}

struct place place_of(const struct stream_stack *stack, bool with_inlined)
{
    struct stack_cursor leaf = stack_begin(stack);
    struct stack_cursor at = leaf;
    if (leaf.depth == 0)
        return (struct place){0};
    const char *own = next_own(&at, with_inlined);
    return own ? (struct place){own, next_own(&at, with_inlined)}
               : (struct place){frame_label(stack_next(&leaf))};
}
