/* One step by a row of DWARF expressions, for the frames that a remembered rule cannot express. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/code/unwind/cursor.h"

/* Changes the registers only if the step succeeds. */
enum step expression_step(struct cursor *cursor, struct location location);
