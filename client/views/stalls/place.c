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

/* The libraries that come with a language: by a method's name, and by a script's. */
static const char *const java_library[] = {"java.", "jdk.", "sun.", NULL};
static const char *const script_library[] = {"<frozen ", "node:", NULL};

typedef bool frame_test(const struct stream_frame *frame);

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

static bool is_native_own(const struct stream_frame *frame)
{
    return !frame->is_machinery && !is_runtime(frame) &&
           !text_equal(frame->module->name, "[python]");
}

static bool is_in_language(const struct stream_frame *frame)
{
    return frame->language != LANGUAGE_NONE && frame->file;
}

static bool is_language_own(const struct stream_frame *frame)
{
    if (!is_in_language(frame))
        return false;
    if (frame->language == LANGUAGE_JAVA)
        return !starts_with_any(frame->function, java_library);
    return !starts_with_any(frame->file, script_library) &&
           (!strstr(frame->file, "/python3.") || strstr(frame->file, "-packages/"));
}

/* A compiler that works as the program runs inlines whatever is hot, so those calls always count.
 */
static const char *next_own(struct stack_cursor *at, bool with_inlined, frame_test *is_own)
{
    const struct stream_frame *frame;
    for (int n_skipped = 0; n_skipped <= SKIPPED_MAX && (frame = stack_next(at)); n_skipped++)
        if ((with_inlined || !frame->inlined || frame->language != LANGUAGE_NONE) && is_own(frame))
            return frame_label(frame);
    return NULL;
}

struct place place_of(const struct stream_stack *stack, bool with_inlined)
{
    static frame_test *const preferences[] = {is_language_own, is_in_language, is_native_own};
    struct stack_cursor leaf = stack_begin(stack);
    if (leaf.depth == 0)
        return (struct place){0};
    ARRAY_FOREACH (is_own, preferences, ARRAY_LENGTH(preferences)) {
        struct stack_cursor at = leaf;
        const char *own = next_own(&at, with_inlined, *is_own);
        if (own)
            return (struct place){own, next_own(&at, with_inlined, *is_own)};
    }
    return (struct place){frame_label(stack_next(&leaf))};
}
