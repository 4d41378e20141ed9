/* How to find the caller of the code at an address, in compact form. */
#pragma once

#include "arch_machine.h"

#include <stdint.h>

enum rule_kind {
    RULE_NONE,       /* nothing is known about the address */
    RULE_SIMPLE,     /* the members below say it all */
    RULE_INFERRED,   /* the same, but from following the code, so the result must be checked */
    RULE_ROOT,       /* there is no caller */
    RULE_EXPRESSION, /* it needs a DWARF expression */
    RULE_SIGNAL,     /* the same, and the caller was interrupted rather than calling */
    RULE_RESTORER,   /* a signal trampoline with no table; the registers are at frame_offset */
    RULE_PLANTED,    /* a return to the start of a function, as makecontext() arranges */
    RULE_RUNTIME,    /* this and those above it are for the module's runtime to step */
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
