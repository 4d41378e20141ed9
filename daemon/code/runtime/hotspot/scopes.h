/* What a compiled method is doing at an address: its line, and the calls that were inlined there.
 */
#pragma once

#include "daemon/code/runtime/hotspot/blob.h"
#include "daemon/code/runtime/hotspot/method.h"

/* ADDRESS is a return address, or in a leaf the next instruction. Null if it cannot tell. */
const struct language_frame *scopes_describe(const struct jvm *jvm, const struct blob *blob,
                                             uint64_t address, bool is_leaf,
                                             struct lexicon *lexicon);
