/* A script's name, and the line of a place in it. V8 counts lines only when it needs to, so that
 * takes a pass over the script's text. */
#pragma once

#include "daemon/code/runtime/v8/heap.h"

/* For the ends of lines of one process's scripts; and of one script, in characters. */
#define SCRIPTS_BYTES_MAX (8 * MIB)
#define SCRIPT_LENGTH_MAX (64 * MIB)

/* It starts zeroed. */
struct scripts {
    struct table by_script;
    size_t bytes;
};

/* Appends nothing for a script that has no name. A file's URL becomes its path. */
bool script_append_name(const struct v8_heap *heap, uint64_t script, struct buffer *out);
/* 0 past a limit, and -1 if the text cannot be read just now. */
int32_t scripts_find_line(struct scripts *scripts, const struct v8_heap *heap, uint64_t script,
                          uint32_t position);
void scripts_done(struct scripts *scripts);
