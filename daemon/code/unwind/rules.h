/* How to find the caller of the code at an address. It is worked out from the unwind tables, Go's
 * function table or the code itself, and remembered in compact form, so a hot frame costs one
 * lookup. */
#pragma once

#include "arch_machine.h"
#include "daemon/code/module/callchain.h"

enum rule_kind {
    RULE_NONE,       /* nothing is known about the address */
    RULE_SIMPLE,     /* the members below say it all */
    RULE_INFERRED,   /* the same, but from following the code, so the result must be checked */
    RULE_ROOT,       /* there is no caller */
    RULE_EXPRESSION, /* it needs a DWARF expression */
    RULE_SIGNAL,     /* the same, and the caller was interrupted rather than calling */
    RULE_RESTORER,   /* a signal trampoline with no table; the registers are at frame_offset */
    RULE_PLANTED,    /* a return to the start of a function, as makecontext() arranges */

    /* The members apply to these too, except that the first four may have changed stacks. */
    RULE_GO_FOR_GOROUTINE, /* it runs something for a goroutine, which saved where it stopped */
    RULE_GO_SCHEDULER,     /* it has left the goroutine for good */
    RULE_GO_MORE_STACK,    /* either of those */
    RULE_GO_ALIGNED,       /* it calls C, and only its frame pointer leads back */
    RULE_GO_INJECTED,      /* its caller made no call */
};

/* The registers that a callee preserves, and last the return address. */
#define RULE_SAVED_FP 0
#define RULE_SAVED_IP (1 + ARCH_PRESERVED_COUNT)
#define RULE_SAVED_COUNT (RULE_SAVED_IP + 1)
static const uint8_t rule_saved_registers[RULE_SAVED_COUNT] = {REGISTER_FP, ARCH_PRESERVED,
                                                               REGISTER_IP};

struct rule {
    uint8_t kind;
    uint8_t frame_register; /* the caller's stack pointer is this register plus frame_offset */
    int16_t saved_at[RULE_SAVED_COUNT]; /* from the caller's stack pointer; 0 if unchanged */
    int32_t frame_offset;
};

/* Unless INTERRUPTED, LOCATION is one less than a return address. The result lasts until the next
 * call of either function. */
const struct rule *rule_at(struct location location, bool interrupted);
/* What following the code says, whatever the tables do: RULE_INFERRED or RULE_NONE. What the
 * caller learns about the address may be stored in it. */
struct rule *rule_by_code(struct location location, bool interrupted);
