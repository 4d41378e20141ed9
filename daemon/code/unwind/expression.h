/* One step by a row of DWARF expressions, where libunwind cannot take it: in 32-bit code, and by
 * .debug_frame. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/code/unwind/cursor.h"

/* Changes the registers only if the step succeeds. */
enum step expression_step(struct cursor *cursor, struct location location);
