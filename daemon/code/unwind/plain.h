/* The quick way through the usual frames: those of 64-bit code whose rule is simple and remembered.
 * It gives what step_by_rule() would, in a third of the time. */
#pragma once

#include "daemon/code/unwind/cursor.h"
#include "daemon/code/unwind/walk.h"

/* Adds such frames to the walk, and leaves the cursor at the first of another kind. */
void plain_walk(struct walk *walk, struct cursor *cursor);
