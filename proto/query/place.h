/* Where a stack is in its own program: past the frames of the C library, or of the library that
 * comes with a language, which say how a thread waits but not why. */
#pragma once

#include "proto/wire/stack.h"

/* Frames that are passed over at most, so that a sample costs the same however deep it is. */
#define PLACE_SKIPPED_MAX 128

/* Either may be null. */
struct place {
    const char *function;
    const char *caller;
};

/* STACK may be null. Inlined calls count as functions only WITH_INLINED. */
struct place place_of(const struct stream_stack *stack, bool with_inlined);
/* The same with as many callers as fit in FUNCTIONS. Returns how many it has filled in. */
size_t place_trail(const struct stream_stack *stack, bool with_inlined, const char **functions,
                   size_t capacity);
/* Whether the name of FUNCTION says no more than that it waits. */
bool place_only_waits(const char *function);
/* At the frame of the place's function, inlined or not. STACK must have a frame of its own. */
struct stack_cursor place_seek(const struct stream_stack *stack);

/* Whether FRAME is the program's own. In a stack that HAS_LANGUAGE no native frame is. */
bool place_is_own(const struct stream_frame *frame, bool has_language);
