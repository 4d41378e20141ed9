/* From a frame of HotSpot's generated code to its caller's. */
#pragma once

#include "daemon/code/runtime/hotspot/blob.h"
#include "daemon/code/unwind/cursor.h"

/* Where an interpreted frame keeps things, from its frame pointer. */
#define INTERPRETED_CALLER_SP (-8)
#define INTERPRETED_METHOD (-24)
#define INTERPRETED_BYTECODE (-64)

/* Each changes the cursor only if it finds an address that a call can have left. */

/* For a leaf between two frames: on its way into or out of the interpreter. */
bool java_step_in_transit(const struct jvm *jvm, struct cursor *cursor);
bool java_step(const struct jvm *jvm, const struct blob *blob, struct cursor *cursor);
/* For a return address that the JVM put in place of a virtual thread's frames, which are on the
 * heap: goes on with the nearest frame above it. */
bool java_step_by_search(const struct jvm *jvm, struct cursor *cursor);
