/* V8's compiled code: which object an address is in, and for optimised code, what was inlined. */
#pragma once

#include "daemon/code/runtime/v8/inlined.h"
#include "daemon/ipc/raw.h"

#define V8_CODE_ADDRESSES_MAX 16384

/* What has been found for each address. It starts zeroed. */
struct v8_codes {
    struct table by_address;
    uint64_t map; /* of all headers, once one has been seen */
};

bool v8_code_find(struct v8_codes *codes, const struct v8_heap *heap, uint64_t address,
                  struct v8_code *code);
/* The descriptions of the functions that were inlined at ADDRESS of optimised code that has just
 * been found, innermost first. Returns how many. */
size_t v8_code_find_inlined(struct v8_codes *codes, const struct v8_heap *heap,
                            const struct v8_code *code, uint64_t address, bool is_leaf,
                            uint64_t shared[V8_INLINED_MAX]);
