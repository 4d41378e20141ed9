#include "proto/query/stream/sieve.h"

#include "proto/base/text.h"

const char *const frames_shown_names[FRAMES_COUNT] = {
    [FRAMES_ALL] = "all",
    [FRAMES_LANGUAGE] = "language",
    [FRAMES_NATIVE] = "native",
};

struct sifted {
    struct stream_stack *stack;
    uint32_t language_depth; /* of the outermost frame of a language, or 0 */
    uint32_t depths[];       /* what the depth of each own frame becomes, outermost first */
};

typedef bool frame_test(const struct stream_frame *frame);

/* A runtime that is a shared library calls the loader for each use of its thread's state. */
static bool is_no_machinery(const struct stream_frame *frame)
{
    return !frame->is_machinery && !text_equal(frame->function, "__tls_get_addr");
}

static bool is_native(const struct stream_frame *frame)
{
    return frame->language == LANGUAGE_NONE;
}

static bool is_not_inlined(const struct stream_frame *frame)
{
    return !frame->inlined;
}

/* The stack outside it has been sifted. */
static void sift(struct table *by_stack, frame_test *passes, const struct stream_stack *stack,
                 struct allowance *allowance)
{
    const struct sifted *outer = stack->outer ? TABLE_FIND(by_stack, stack->outer) : NULL;
    uint32_t n_shared = outer ? outer->depths[stack->n_shared - stack->outer->n_shared - 1] : 0;
    size_t n_own = stack->n_frames - stack->n_shared;
    size_t size = n_own * sizeof(uint32_t);
    allowance_spend(allowance, ACCOUNT_MEMORY,
                    (double)(ALLOWANCE_ENTRY_COST + sizeof(*stack) + 2 * size));
    struct sifted *sifted =
        table_insert(by_stack, &stack, sizeof(void *), sizeof(*sifted) + size, NULL);
    if (outer && outer->language_depth <= stack->n_shared)
        sifted->language_depth = outer->language_depth;

    uint32_t depth = n_shared;
    for (size_t i = 0; i < n_own; i++) {
        const struct stream_frame *frame = stack->frames->items[stack_own(stack, n_own - 1 - i)];
        if (sifted->language_depth == 0 && frame->language != LANGUAGE_NONE)
            sifted->language_depth = stack->n_shared + i + 1;
        depth += passes(frame);
        sifted->depths[i] = depth;
    }
    struct stream_stack *result = sifted->stack = xcalloc(1, sizeof(*result) + size);
    size_t count = 0;
    for (size_t i = 0; i < n_own; i++)
        if (passes(stack->frames->items[stack_own(stack, i)]))
            result->own[count++] = stack_own(stack, i);
    stack_attach(result, stack->frames, count, outer ? outer->stack : NULL, n_shared);
    result->flags = stack->flags;
    result->end = stack->end;
}

static const struct sifted *sift_all(struct table *by_stack, frame_test *passes,
                                     const struct stream_stack *stack, struct allowance *allowance)
{
    AUTO_FREE const struct stream_stack **waiting = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (const struct stream_stack *each = stack; each && !TABLE_FIND(by_stack, each);
         each = each->outer)
        *ARRAY_PUSH(waiting, count, capacity) = each;
    while (count > 0)
        sift(by_stack, passes, waiting[--count], allowance);
    return TABLE_FIND(by_stack, stack);
}

const struct stream_stack *sieve_apply(struct sieve *sieve, const struct stream_stack *stack,
                                       struct allowance *allowance)
{
    if (!stack || stack->n_async > 0)
        return stack;
    if (sieve->choice.shown != FRAMES_ALL) {
        frame_test *passes = sieve->choice.shown == FRAMES_LANGUAGE ? is_no_machinery : is_native;
        const struct sifted *sifted = sift_all(&sieve->by_language, passes, stack, allowance);
        stack = sifted->language_depth > 0 ? sifted->stack : stack;
    }
    if (sieve->choice.hides_inlined)
        return sift_all(&sieve->by_inlining, is_not_inlined, stack, allowance)->stack;
    return stack;
}

static void sifted_done(struct table *by_stack)
{
    TABLE_FOREACH (struct sifted, sifted, by_stack)
        free(sifted->stack);
    table_done(by_stack);
}

void sieve_done(struct sieve *sieve)
{
    sifted_done(&sieve->by_language);
    sifted_done(&sieve->by_inlining);
}
