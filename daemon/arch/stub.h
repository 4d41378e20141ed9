/* The stubs of a procedure linkage table. */
#pragma once

#include "proto/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

enum stub_kind {
    STUB_UNKNOWN,
    STUB_LAZY,     /* the value picks an entry of the PLT's relocations */
    STUB_SLOT,     /* it jumps through the slot at that address */
    STUB_GOT_SLOT, /* the same, that far into the global offset table */
    STUB_JUMP,     /* it jumps straight to that address */
};

struct stub {
    enum stub_kind kind;
    uint64_t value;
};

/* CODE begins at ADDRESS. */
struct stub stub_decode(struct bytes code, uint64_t address, bool is_32bit);
/* Where the stub starts that holds the byte at OFFSET, which is within TABLE. */
size_t stub_start(struct bytes table, size_t offset);
