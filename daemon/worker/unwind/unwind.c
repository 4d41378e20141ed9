#include "daemon/worker/unwind/unwind.h"

#include "daemon/worker/unwind/hard.h"
#include "daemon/worker/unwind/rules.h"
#include "proto/util/memory.h"

/* How far below the start of the main stack the loader's entry code, which has no table, runs. */
#define ENTRY_CODE_SLACK 16

static enum step step_by_rule(struct cursor *cursor, const struct rule *rule)
{
    uint64_t *registers = cursor->registers;
    uint64_t caller_sp = registers[rule->frame_register] + rule->frame_offset;
    if (caller_sp <= registers[REGISTER_SP])
        return STEP_NO_INFO;
    if (!cursor_read(cursor, caller_sp + rule->saved_at[RULE_SAVED_COUNT - 1],
                     &registers[REGISTER_IP]))
        return STEP_NO_MEMORY;
    for (size_t i = 0; i < RULE_SAVED_COUNT - 1; i++)
        if (rule->saved_at[i] != 0)
            cursor_read(cursor, caller_sp + rule->saved_at[i], &registers[rule_saved_registers[i]]);
    registers[REGISTER_SP] = caller_sp;
    return STEP_DONE;
}

/* Takes the word at SLOT as the return address, if it points into code. */
static bool return_through(struct cursor *cursor, uint64_t slot)
{
    uint64_t address = 0;
    if (!cursor_read(cursor, slot, &address) || !space_find(cursor->space, address - 1))
        return false;
    cursor->registers[REGISTER_IP] = address;
    cursor->registers[REGISTER_SP] = slot + sizeof(address);
    return true;
}

static enum step step_without_table(struct cursor *cursor, uint16_t *flags)
{
    const struct raw_capture *raw = cursor->capture->raw;
    uint64_t sp = cursor->registers[REGISTER_SP];
    if ((raw->flags & CAPTURE_MAIN_STACK) && sp + ENTRY_CODE_SLACK >= raw->stack_top)
        return STEP_ROOT;
    if (cursor->interrupted && return_through(cursor, sp)) {
        *flags |= STACK_FIXUP_PC;
        return STEP_DONE;
    }
    uint64_t frame = cursor->registers[REGISTER_FP];
    uint64_t caller_frame = 0;
    if (frame < sp || !cursor_read(cursor, frame, &caller_frame) ||
        !return_through(cursor, frame + sizeof(frame)))
        return STEP_NO_INFO;
    cursor->registers[REGISTER_FP] = caller_frame;
    return STEP_DONE;
}

static enum step step(struct cursor *cursor, const struct mapping *mapping,
                      struct location location, uint16_t *flags)
{
    const struct rule *rule = rule_at(location);
    enum step result = STEP_ROOT;
    if (rule->kind == RULE_SIMPLE)
        result = step_by_rule(cursor, rule);
    else if (rule->kind == RULE_NONE)
        result = step_without_table(cursor, flags);
    else if (rule->kind != RULE_ROOT)
        result = hard_step(cursor, mapping);
    cursor->interrupted = rule->kind == RULE_SIGNAL;
    return result == STEP_DONE && cursor->registers[REGISTER_IP] == 0 ? STEP_ROOT : result;
}

static enum stack_end walk(struct cursor *cursor, struct callchain *chain)
{
    const struct mapping *mapping = NULL;
    while (chain->n_locations < USER_DEPTH_MAX) {
        uint64_t address = cursor_code_address(cursor);
        if (!mapping || address < mapping->start || address >= mapping->end)
            mapping = space_find(cursor->space, address);
        struct location location = {&unknown_module, address};
        if (mapping)
            location = (struct location){mapping->module, address - mapping->bias};
        chain->locations[chain->n_locations++] = location;

        switch (step(cursor, mapping, location, &chain->flags)) {
        case STEP_DONE:
            break;
        case STEP_ROOT:
            return STACK_END_ROOT;
        case STEP_NO_INFO:
            return STACK_END_NO_UNWIND_INFO;
        case STEP_NO_MEMORY:
            return cursor->capture->raw->flags & CAPTURE_LIMITED ? STACK_END_STACK_LIMIT
                                                                 : STACK_END_UNREADABLE;
        }
    }
    return STACK_END_DEPTH;
}

const struct callchain *unwind(const struct address_space *space, const struct capture *capture)
{
    static struct callchain *chain;
    if (!chain)
        chain = xmalloc(callchain_size(2 * (size_t)USER_DEPTH_MAX));
    *chain = (struct callchain){.flags = STACK_VALID |
                                         (capture->raw->flags & CAPTURE_32BIT ? 0 : STACK_64BIT)};

    struct cursor cursor = {.space = space, .capture = capture, .interrupted = true};
    memcpy(cursor.registers, capture->raw->registers, sizeof(cursor.registers));
    chain->end = walk(&cursor, chain);
    return chain;
}
