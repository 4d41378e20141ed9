#include "proto/query/place.h"

#include "proto/base/text.h"

static const char *const runtime_modules[] = {"libc.so", "libc-",    "libpthread", "libstdc++",
                                              "libc++",  "libgcc_s", "libm.so",    "ld-linux",
                                              "ld-musl", "[vdso]",   NULL};
/* For the same code when it is inlined or linked statically. */
static const char *const runtime_functions[] = {"__",        "pthread_", "futex_",   "lll_",
                                                "std::",     "core::",   "runtime.", "runtime/",
                                                "internal/", "syscall.", NULL};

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

static bool is_no_runtime(const struct stream_frame *frame)
{
    return !is_runtime(frame);
}

static bool is_any(const struct stream_frame *frame)
{
    return true;
}

bool place_is_own(const struct stream_frame *frame, bool has_language)
{
    return has_language ? is_language_own(frame) : is_native_own(frame);
}

/* Leaves AT before the frame. A compiler that works as the program runs inlines whatever is hot, so
 * those calls always count. */
static bool seek_own(struct stack_cursor *at, uint32_t outermost, bool with_inlined,
                     frame_test *is_own)
{
    for (int n_skipped = 0; n_skipped <= PLACE_SKIPPED_MAX && at->depth > outermost; n_skipped++) {
        struct stack_cursor next = *at;
        const struct stream_frame *frame = stack_next(&next);
        if ((with_inlined || !frame->inlined || frame->language != LANGUAGE_NONE) && is_own(frame))
            return true;
        *at = next;
    }
    return false;
}

/* Returns the test that found it. Without one, AT is at the innermost frame. */
static frame_test *seek_place(const struct stream_stack *stack, bool with_inlined,
                              struct stack_cursor *at)
{
    static frame_test *const preferences[] = {is_language_own, is_in_language, is_native_own,
                                              is_no_runtime, is_any};
    ARRAY_FOREACH (is_own, preferences, ARRAY_LENGTH(preferences)) {
        *at = stack_begin(stack);
        if (seek_own(at, stack->n_async, with_inlined, *is_own))
            return *is_own;
    }
    *at = stack_begin(stack);
    return NULL;
}

struct stack_cursor place_seek(const struct stream_stack *stack)
{
    struct stack_cursor at;
    seek_place(stack, true, &at);
    return at;
}

size_t place_trail(const struct stream_stack *stack, bool with_inlined, const char **functions,
                   size_t capacity)
{
    struct stack_cursor at;
    size_t count = 0;
    if (!stack || stack->n_frames == 0)
        return 0;
    frame_test *is_own = seek_place(stack, with_inlined, &at);
    do
        functions[count++] = frame_label(stack_next(&at));
    while (count < capacity && is_own && seek_own(&at, stack->n_async, with_inlined, is_own));
    return count;
}

struct place place_of(const struct stream_stack *stack, bool with_inlined)
{
    const char *functions[2] = {0};
    place_trail(stack, with_inlined, functions, ARRAY_LENGTH(functions));
    return (struct place){functions[0], functions[1]};
}

bool place_only_waits(const char *function)
{
    return strcasestr(function, "wait") || strcasestr(function, "poll") ||
           strstr(function, "Sleep") || strstr(function, "+0x");
}
