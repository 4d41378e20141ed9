/* The ways to get from a frame to its caller. Each changes the cursor only if it succeeds. */
#pragma once

#include "daemon/code/unwind/cursor.h"
#include "daemon/code/unwind/rules.h"

static inline uint64_t step_caller_sp(const struct cursor *cursor, const struct rule *rule)
{
    return cursor->registers[rule->frame_register] + rule->frame_offset;
}

static inline enum step step_by_rule(struct cursor *cursor, const struct rule *rule)
{
    uint64_t *registers = cursor->registers;
    uint64_t caller_sp = step_caller_sp(cursor, rule);
    if (caller_sp <= registers[REGISTER_SP])
        return STEP_NO_INFO;
    if (!cursor_read(cursor, caller_sp + rule->saved_at[RULE_SAVED_IP], &registers[REGISTER_IP]))
        return STEP_NO_MEMORY;
    for (size_t i = 0; i < RULE_SAVED_IP; i++)
        if (rule->saved_at[i] != 0)
            cursor_read(cursor, caller_sp + rule->saved_at[i], &registers[rule_saved_registers[i]]);
    registers[REGISTER_SP] = caller_sp;
    return STEP_DONE;
}

/* The rest take a caller only if its address is one that a call could have left. */
/* The frame may be on another stack only if MAY_SWITCH. */
enum step step_by_frame_pointer(struct cursor *cursor, bool may_switch);
/* Tries each source of evidence in turn. */
enum step step_without_table(struct cursor *cursor, struct location location);

/* From a signal trampoline to the interrupted code, by the context that the kernel saved. */
enum step step_by_signal_context(struct cursor *cursor, const struct rule *rule);
/* For the call that would return to ADDRESS. */
enum handover step_handover(const struct cursor *cursor, uint64_t address);
