/* A JavaScript function's name, script and line. */
#pragma once

#include "daemon/code/module/lexicon.h"
#include "daemon/code/runtime/v8/script.h"

/* Of a function's description: its bytecode, or the code that was made straight from that. */
#define V8_SHARED_DATA 8

/* Whether SHARED describes a function that V8 itself implements, and that has a native frame. */
bool js_function_is_built_in(const struct v8_heap *heap, uint64_t shared);
/* What the kernel side would now take for its stamp. */
uint32_t js_function_stamp(const struct v8_heap *heap, uint64_t shared);
/* Null unless SHARED describes one of a script. INLINED_INTO may be null. */
const struct language_frame *js_function_describe(const struct v8_heap *heap,
                                                  struct scripts *scripts, uint64_t shared,
                                                  const struct language_frame *inlined_into,
                                                  struct lexicon *lexicon);
