/* Reads the excerpt of a code object: its names and its table of lines. */
#pragma once

#include "daemon/code/module/excerpts.h"
#include "daemon/code/module/lexicon.h"
#include "daemon/code/runtime/python/layout.h"

/* POSITION is as the frame has it. Null unless CODE, which may be null, is a code object. */
const struct language_frame *python_code_describe(const struct python_version *version,
                                                  const struct excerpt *code, uint32_t position,
                                                  struct lexicon *lexicon);
