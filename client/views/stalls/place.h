/* Where a stack is in its own program: past the C library's frames, which say how a thread waits
 * but not why. */
#pragma once

#include "proto/query/stream/decoder.h"

/* Either may be null. */
struct place {
    const char *function;
    const char *caller;
};

/* STACK may be null. Inlined calls count as functions only WITH_INLINED. */
struct place place_of(const struct stream_stack *stack, bool with_inlined);
