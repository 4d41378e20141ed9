/* What one instruction does to the stack and to the flow of control. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum effect_kind {
    EFFECT_NONE,
    EFFECT_PADDING,
    EFFECT_PUSH,    /* of `source`, or of something else */
    EFFECT_POP,     /* into `target`, or into something else */
    EFFECT_SET,     /* target = source + amount */
    EFFECT_LOAD,    /* target = the word at source + amount */
    EFFECT_CLOBBER, /* target, the stack or frame pointer, gets a value that cannot be followed */
    EFFECT_LEAVE,
    EFFECT_CALL,   /* those after it need not go on to the next instruction */
    EFFECT_JUMP,   /* by `amount` from the next instruction */
    EFFECT_BRANCH, /* the same, or not at all */
    EFFECT_RETURN,
    EFFECT_TAIL_CALL, /* a jump through a table of functions, as in a PLT */
    EFFECT_STOP,      /* it cannot be followed */
};

struct effect {
    enum effect_kind kind;
    uint8_t length;
    uint8_t target; /* each an enum arch_register, or REGISTER_COUNT */
    uint8_t source;
    int64_t amount;
};

struct effect effect_of(const uint8_t *bytes, size_t size, bool is_32bit);
