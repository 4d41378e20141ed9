#include "proto/query/waits/path.h"

#include "proto/query/place.h"
#include "proto/wire/format.h"

#include <string.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Of the innermost frames. With the depth, they tell all but very deep stacks apart. */
#define IDENTIFYING_FRAMES_MAX 1024

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text ?: "", strnlen(text ?: "", STREAM_LABEL_MAX), seed);
}

static uint64_t hash_function(const struct stream_frame *frame, uint64_t seed)
{
    const char *home = frame->language != LANGUAGE_NONE ? frame->file : frame->module->name;
    return hash_text(frame->function, hash_text(home, seed));
}

void call_path_read(struct call_path *path, const struct stream_stack *stack)
{
    const struct stream_frame *frames[CALL_PATH_FRAMES_MAX];
    size_t count = 0;
    path->has_language = false;
    path->is_in_libraries = true;
    path->length = 0;
    if (!stack)
        return;
    struct stack_cursor at =
        stack_seek(stack, MIN(stack->n_frames, stack->n_async + CALL_PATH_FRAMES_MAX));
    while (at.depth > stack->n_async) {
        frames[count] = stack_next(&at);
        path->has_language |= frames[count++]->language != LANGUAGE_NONE;
    }
    struct call_step step = {0};
    while (count-- > 0) {
        if (!place_is_own(frames[count], path->has_language))
            continue;
        step.hash = (uint32_t)hash_function(frames[count], step.hash);
        step.n_called += !frames[count]->inlined || path->has_language;
        path->steps[path->length++] = step;
        path->is_in_libraries &= strstr(frames[count]->module->name, ".so") != NULL;
    }
}

uint32_t call_path_shared(const struct call_step *left, uint32_t n_left,
                          const struct call_step *right, uint32_t n_right)
{
    uint32_t count = 0;
    while (count < MIN(n_left, n_right) && left[count].hash == right[count].hash)
        count++;
    return count;
}

uint64_t call_path_identify(const struct stream_stack *stack, bool has_language, uint64_t seed)
{
    struct stack_cursor at = stack_begin(stack);
    for (int i = 0; i < IDENTIFYING_FRAMES_MAX && at.depth > 0; i++) {
        const struct stream_frame *frame = stack_next(&at);
        if (!has_language || !frame->is_machinery)
            seed = hash_function(frame, seed + frame->line);
    }
    return seed + at.depth;
}
