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

static const struct stream_link *next_own(const struct stream_link *link, bool with_inlined)
{
    for (int n_skipped = 0; link && n_skipped <= SKIPPED_MAX; n_skipped++, link = link->caller)
        if ((with_inlined || !link->frame->inlined) && !is_runtime(link->frame))
            return link;
    return NULL;
}

struct place place_of(const struct stream_stack *stack, bool with_inlined)
{
    if (!stack || !stack->leaf)
        return (struct place){0};
    const struct stream_link *own = next_own(stack->leaf, with_inlined);
    if (!own)
        return (struct place){stack->leaf->frame->function, NULL};
    const struct stream_link *caller = next_own(own->caller, with_inlined);
    return (struct place){own->frame->function, caller ? caller->frame->function : NULL};
}
