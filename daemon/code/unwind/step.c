#include "daemon/code/unwind/step.h"

#include "daemon/arch/patterns.h"
#include "daemon/code/unwind/code.h"

/* How far below the start of the main stack the entry code of a program or loader runs. */
#define ENTRY_CODE_SLACK 16
/* The limits of a search for the call that led to a function that never returns. */
#define SEARCH_WORDS_MAX 128
#define SEARCH_CALLS_MAX 2

static bool locate(const struct cursor *cursor, uint64_t address, struct location *location)
{
    const struct mapping *mapping = space_find(cursor->space, address - 1);
    if (mapping)
        *location = (struct location){mapping->module, address - mapping->bias};
    return mapping != NULL;
}

/* Code that is in no file cannot be read, so any address in it has to pass. */
static bool may_return_to(const struct cursor *cursor, uint64_t address)
{
    struct location location;
    if (!locate(cursor, address, &location))
        return false;
    if (!tables_of(location.module)->elf ||
        code_follows_call(tables_of(location.module), location.address))
        return true;
    location.address--;
    enum rule_kind kind = rule_at(cursor->rules, location, false)->kind;
    return kind == RULE_SIGNAL || kind == RULE_RESTORER;
}

enum handover step_handover(const struct cursor *cursor, uint64_t address)
{
    struct location location;
    return locate(cursor, address, &location) ? rules_handover(cursor->rules, location)
                                              : HANDOVER_NONE;
}

static enum step step_by_inferred_rule(struct cursor *cursor, const struct rule *rule)
{
    /* Checking the address may overwrite the remembered rule. */
    struct rule copy = *rule;
    uint64_t sp = cursor->registers[REGISTER_SP];
    uint64_t slot = step_caller_sp(cursor, &copy) + copy.saved_at[RULE_SAVED_IP];
    uint64_t address = 0;
    if (slot < sp)
        return STEP_NO_INFO;
    if (!cursor_read(cursor, slot, &address))
        return copy.frame_register == REGISTER_SP ? STEP_NO_MEMORY : STEP_NO_INFO;
    if (!may_return_to(cursor, address))
        return STEP_NO_INFO;
    /* Whatever way the code has of restoring it, a frame pointer there points to its caller's. */
    if (cursor->registers[REGISTER_FP] == slot - cursor->word_size && slot > sp)
        copy.saved_at[RULE_SAVED_FP] = (int16_t)(copy.saved_at[RULE_SAVED_IP] - cursor->word_size);
    if (cursor->interrupted && slot == sp)
        cursor->flags |= STACK_FIXUP_PC;
    return step_by_rule(cursor, &copy);
}

/* Whether ADDRESS is on the stack, in the part that the limit left out. */
static bool is_past_limit(const struct cursor *cursor, uint64_t address)
{
    const struct raw_capture *raw = cursor->capture->raw;
    return (raw->flags & CAPTURE_LIMITED) && address < raw->stack_top;
}

/* A 32-bit main() aligns the stack, and builds its frame on a copy of its return address. */
static uint64_t original_slot(struct cursor *cursor, uint64_t slot, uint64_t address)
{
    uint64_t word = 0;
    if (cursor->word_size == sizeof(uint32_t) &&
        (slot + sizeof(uint32_t)) % ARCH_STACK_ALIGNMENT == 0)
        for (uint64_t at = slot + sizeof(uint32_t); at <= slot + ARCH_STACK_ALIGNMENT;
             at += sizeof(uint32_t))
            if (cursor_read(cursor, at, &word) && word == address)
                return at;
    return slot;
}

enum step step_by_frame_pointer(struct cursor *cursor, bool may_switch)
{
    uint64_t *registers = cursor->registers;
    uint64_t frame = registers[REGISTER_FP];
    uint64_t caller_frame = 0;
    uint64_t address = 0;
    if (frame % cursor->word_size != 0 || (frame < registers[REGISTER_SP] && !may_switch))
        return STEP_NO_INFO;
    if (!cursor_read(cursor, frame, &caller_frame) ||
        !cursor_read(cursor, frame + cursor->word_size, &address))
        return is_past_limit(cursor, frame) ? STEP_NO_MEMORY : STEP_NO_INFO;
    if (!may_return_to(cursor, address))
        return STEP_NO_INFO;
    registers[REGISTER_IP] = address;
    registers[REGISTER_SP] =
        original_slot(cursor, frame + cursor->word_size, address) + cursor->word_size;
    registers[REGISTER_FP] = caller_frame;
    return STEP_DONE;
}

static bool is_entry_code(const struct cursor *cursor, uint64_t sp)
{
    const struct raw_capture *raw = cursor->capture->raw;
    return (raw->flags & CAPTURE_MAIN_STACK) &&
           sp + ENTRY_CODE_SLACK - raw->stack_top <= ENTRY_CODE_SLACK + ARCH_RED_ZONE;
}

/* ADDRESS, in SLOT, is the return address if the function called before it leads to where the
 * cursor is, and takes exactly the stack between them. */
static bool proves_caller(const struct cursor *cursor, struct location here, uint64_t slot,
                          uint64_t address, struct rule *rule)
{
    struct location call;
    if (!locate(cursor, address, &call) || call.module != here.module)
        return false;
    uint64_t entry = code_called_before(tables_of(call.module), call.address);
    return entry != 0 &&
           code_find_way_in(tables_of(here.module), entry, here.address + !cursor->interrupted,
                            rule) &&
           step_caller_sp(cursor, rule) == slot + cursor->word_size;
}

/* The stack holds stale return addresses too, so one is taken only with proof. The entry code's
 * needs none if it comes first, since any frame between would have left its own. */
static enum step step_by_search(struct cursor *cursor, struct location here)
{
    uint64_t slot = cursor->registers[REGISTER_SP];
    for (int i = 0, n_calls = 0; i < SEARCH_WORDS_MAX && n_calls < SEARCH_CALLS_MAX;
         i++, slot += cursor->word_size) {
        uint64_t address = 0;
        struct rule rule;
        if (!cursor_read(cursor, slot, &address) || !may_return_to(cursor, address))
            continue;
        if (n_calls++ == 0 && is_entry_code(cursor, slot + cursor->word_size)) {
            cursor->registers[REGISTER_IP] = address;
            cursor->registers[REGISTER_SP] = slot + cursor->word_size;
            return STEP_DONE;
        }
        if (!proves_caller(cursor, here, slot, address, &rule))
            continue;
        rule.kind = RULE_INFERRED;
        *rule_by_code(cursor->rules, here, cursor->interrupted) = rule;
        return step_by_inferred_rule(cursor, &rule);
    }
    return STEP_NO_INFO;
}

static enum step step_by_code(struct cursor *cursor, struct location location, bool is_leaf)
{
    if (tables_of(location.module)->elf) {
        const struct rule *rule = rule_by_code(cursor->rules, location, cursor->interrupted);
        return rule->kind == RULE_INFERRED ? step_by_inferred_rule(cursor, rule) : STEP_NO_INFO;
    }
    struct rule rule;
    return is_leaf && code_find_exit_in_capture(cursor->capture->raw, &rule)
               ? step_by_inferred_rule(cursor, &rule)
               : STEP_NO_INFO;
}

enum step step_without_table(struct cursor *cursor, struct location location)
{
    const struct raw_capture *raw = cursor->capture->raw;
    bool is_leaf =
        cursor->interrupted && cursor->registers[REGISTER_IP] == raw->registers[REGISTER_IP];
    if (is_entry_code(cursor, cursor->registers[REGISTER_SP]))
        return STEP_ROOT;
    enum step by_code = step_by_code(cursor, location, is_leaf);
    if (by_code == STEP_DONE)
        return STEP_DONE;
    /* The C library leaves this code out of its tables, because two stacks pass through it. */
    if (is_leaf && (raw->flags & CAPTURE_NEWBORN))
        return STEP_ROOT;
    if (by_code == STEP_NO_MEMORY && is_past_limit(cursor, cursor->registers[REGISTER_SP]))
        return STEP_NO_MEMORY;
    enum step by_pointer = step_by_frame_pointer(cursor, false);
    if (by_pointer != STEP_NO_INFO || !tables_of(location.module)->elf)
        return by_pointer;
    return step_by_search(cursor, location);
}

enum step step_by_signal_context(struct cursor *cursor, const struct rule *rule)
{
    bool is_32bit = cursor->word_size == sizeof(uint32_t);
    uint64_t context = cursor->registers[REGISTER_SP] + rule->frame_offset;
    uint64_t saved[REGISTER_COUNT];
    for (int reg = 0; reg < REGISTER_COUNT; reg++) {
        uint64_t slot = context + arch_signal_context_word(reg, is_32bit) * cursor->word_size;
        if (!cursor_read(cursor, slot, &saved[reg]))
            return STEP_NO_MEMORY;
    }
    memcpy(cursor->registers, saved, sizeof(saved));
    return STEP_DONE;
}
