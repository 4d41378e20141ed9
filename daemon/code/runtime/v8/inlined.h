/* Which functions were inlined at an address of optimised code. Each compiler has its own record.
 */
#pragma once

#include "daemon/code/runtime/v8/heap.h"

#define V8_INLINED_MAX 32
/* In place of an index: the optimised function itself. */
#define V8_ITSELF (-1)

struct v8_code {
    uint64_t owner; /* the object that stands for it */
    uint64_t start;
    uint64_t end;
    uint64_t tables; /* these two are objects */
    uint64_t positions;
    uint64_t shared; /* the description of its function if it is optimised; else 0 */
};

/* Indexes in the code's literals, innermost first. */
struct v8_inlined {
    int32_t literals[V8_INLINED_MAX];
    size_t count;
};

/* These return false if they cannot tell. INLINED starts zeroed. */

bool positions_find_inlined(const struct v8_heap *heap, const struct v8_code *code,
                            uint64_t address, struct v8_inlined *inlined);

bool maglev_made(const struct v8_heap *heap, const struct v8_code *code);
/* ADDRESS is a return address, or in a leaf the next instruction. */
bool maglev_find_inlined(const struct v8_heap *heap, const struct v8_code *code, uint64_t address,
                         struct v8_inlined *inlined);
