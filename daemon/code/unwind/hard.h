/* One step by libunwind, for the frames that a remembered rule cannot express. */
#pragma once

#include "daemon/code/unwind/cursor.h"

/* MAPPING holds the cursor's code. Changes the registers only if the step succeeds. */
enum step hard_step(struct cursor *cursor, const struct mapping *mapping);
