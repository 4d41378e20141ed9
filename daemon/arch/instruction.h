/* What one instruction means to a probe. */
#pragma once

#include <stdbool.h>

#include "proto/base/buffer.h"

enum instruction_kind {
    INSTRUCTION_INVALID,
    INSTRUCTION_PLAIN,
    INSTRUCTION_CALL,
    INSTRUCTION_BRANCH, /* it may jump, or go on */
    INSTRUCTION_JUMP,
    INSTRUCTION_RETURN,
    INSTRUCTION_TRAP,
};

struct instruction {
    enum instruction_kind kind;
    uint8_t length;
    uint64_t target;   /* of a direct call or jump, else 0 */
    uint64_t operand;  /* an address of data that it reads or takes, else 0 */
    uint64_t constant; /* a number in it, which without relocation may be an address too; else 0 */
    int8_t stack;      /* 1 if it makes the frame larger, -1 if smaller */
    bool is_locked;
    bool is_no_op;
    bool is_odd;       /* no compiler writes it, so it is likely to be data */
    uint16_t sum;      /* the register to which it adds another, as before a jump through a table */
    uint16_t via;      /* the register that it jumps to */
    bool is_untracked; /* a jump marked as going through a table */
    bool is_probeable; /* the kernel runs it unchanged under a probe */
    bool is_invisible; /* it changes no argument, result or stack pointer */
};

/* CODE begins at ADDRESS. */
struct instruction instruction_decode(struct bytes code, uint64_t address, bool is_32bit);
/* Appends it as an assembler would take it. It must be a valid one. */
void instruction_append_text(struct bytes code, uint64_t address, bool is_32bit,
                             struct buffer *out);
