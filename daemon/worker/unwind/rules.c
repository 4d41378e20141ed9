#include "daemon/worker/unwind/rules.h"

#include "daemon/worker/unwind/tables.h"
#include "proto/util/memory.h"

#include <dwarf.h>

/* Direct-mapped: its size is fixed, and a miss costs only a few microseconds. */
#define CACHE_BITS 15

static struct remembered {
    uint64_t address;
    uint32_t serial;
    struct rule rule;
} cache[1 << CACHE_BITS];

static bool read_frame_address(Dwarf_Frame *frame, struct rule *rule)
{
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 ||
        operations[0].atom != DW_OP_bregx || operations[0].number >= REGISTER_IP)
        return false;
    rule->frame_register = operations[0].number;
    rule->frame_offset = (int32_t)operations[0].number2;
    return rule->frame_offset == (int64_t)operations[0].number2;
}

/* No operations mean "undefined" or "unchanged". elfutils wrongly defaults rbx to undefined, so
 * both count as unchanged. */
static bool read_saved(Dwarf_Frame *frame, int number, int16_t *offset)
{
    Dwarf_Op storage[3];
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    *offset = 0;
    if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0)
        return false;
    if (count == 0)
        return true;
    if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        operations[1].atom != DW_OP_plus_uconst)
        return false;
    *offset = (int16_t)operations[1].number;
    return *offset == (int64_t)operations[1].number;
}

static enum rule_kind read_rule(Dwarf_Frame *frame, struct rule *rule)
{
    bool is_signal = false;
    if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != REGISTER_IP)
        return RULE_NONE;
    if (is_signal)
        return RULE_SIGNAL;
    for (size_t i = 0; i < RULE_SAVED_COUNT; i++)
        if (!read_saved(frame, rule_saved_registers[i], &rule->saved_at[i]))
            return RULE_HARD;
    if (rule->saved_at[RULE_SAVED_COUNT - 1] == 0)
        return RULE_ROOT;
    return read_frame_address(frame, rule) ? RULE_SIMPLE : RULE_HARD;
}

const struct rule *rule_at(struct location location)
{
    uint64_t hash = (location.address ^ (uintptr_t)location.module) * 0x9e3779b97f4a7c15U;
    struct remembered *slot = &cache[hash >> (64 - CACHE_BITS)];
    if (slot->serial == location.module->serial && slot->address == location.address)
        return &slot->rule;

    *slot = (struct remembered){location.address, location.module->serial};
    Dwarf_CFI *cfi = location.module->kind == MODULE_FILE ? tables_of(location.module)->cfi : NULL;
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (cfi && dwarf_cfi_addrframe(cfi, location.address, &frame) == 0)
        slot->rule.kind = read_rule(frame, &slot->rule);
    return &slot->rule;
}
