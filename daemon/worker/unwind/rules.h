/* How to find the caller of the code at an address. libdw works it out from the unwind tables, and
 * it is remembered in compact form, so a hot frame costs one lookup. */
#pragma once

#include "daemon/abi/x86_64.h"
#include "daemon/worker/callchain.h"

enum rule_kind {
    RULE_NONE,   /* no table covers the address */
    RULE_SIMPLE, /* the members below say it all */
    RULE_ROOT,   /* the table says that there is no caller */
    RULE_HARD,   /* it needs a DWARF expression, so libunwind takes the step */
    RULE_SIGNAL, /* the same, and the caller was interrupted rather than calling */
};

/* The registers that a callee preserves, and last the return address. */
#define RULE_SAVED_COUNT 7
static const uint8_t rule_saved_registers[RULE_SAVED_COUNT] = {
    REGISTER_BX, REGISTER_FP, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15, REGISTER_IP,
};

struct rule {
    uint8_t kind;
    uint8_t frame_register; /* the caller's stack pointer is this register plus frame_offset */
    int16_t saved_at[RULE_SAVED_COUNT]; /* from the caller's stack pointer; 0 if unchanged */
    int32_t frame_offset;
};

/* The result lasts until the next call. */
const struct rule *rule_at(struct location location);
