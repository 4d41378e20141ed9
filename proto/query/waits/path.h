/* The program's own functions in a stack, from the root, as hashes. A path outlasts its stack, and
 * two can be compared without their names. */
#pragma once

#include "proto/wire/stack.h"

/* Only this many of the outermost frames are read. */
#define CALL_PATH_FRAMES_MAX 256

struct call_step {
    uint32_t hash;     /* of this function, and all that come before it */
    uint32_t n_called; /* how many of those are not inlined */
};

struct call_path {
    bool has_language;
    bool is_in_libraries; /* every step is in a shared library */
    uint32_t length;
    struct call_step steps[CALL_PATH_FRAMES_MAX];
};

/* STACK may be null. */
void call_path_read(struct call_path *path, const struct stream_stack *stack);
/* How many steps the two share. */
uint32_t call_path_shared(const struct call_step *left, uint32_t n_left,
                          const struct call_step *right, uint32_t n_right);

/* Tells stacks apart by their functions and lines, but not by how a runtime ran those. */
uint64_t call_path_identify(const struct stream_stack *stack, bool has_language, uint64_t seed);
