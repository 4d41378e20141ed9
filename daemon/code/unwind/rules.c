#include "daemon/code/unwind/rules.h"

#include "daemon/arch/patterns.h"
#include "daemon/code/elf/tables.h"
#include "daemon/code/unwind/code.h"
#include "proto/base/memory.h"

#include <dwarf.h>

static enum rule_kind read_frame_address(const struct unwind_tables *tables, Dwarf_Frame *row,
                                         struct rule *rule)
{
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_cfa(row, &operations, &count) != 0 || count == 0)
        return RULE_NONE;
    if (count != 1 || operations[0].atom != DW_OP_bregx)
        return RULE_EXPRESSION;
    rule->frame_register = arch_register_from_dwarf(operations[0].number, tables->is_32bit);
    rule->frame_offset = (int32_t)operations[0].number2;
    return rule->frame_register < REGISTER_IP &&
                   rule->frame_offset == (int64_t)operations[0].number2
               ? RULE_SIMPLE
               : RULE_EXPRESSION;
}

/* No operations mean "undefined" or "unchanged". elfutils gives a preserved register that default,
 * so both count as unchanged. */
static bool read_saved(Dwarf_Frame *row, int number, int16_t *offset)
{
    Dwarf_Op storage[3];
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    *offset = 0;
    if (number >= 0 && dwarf_frame_register(row, number, storage, &operations, &count) != 0)
        return false;
    if (count == 0)
        return true;
    if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa ||
        operations[1].atom != DW_OP_plus_uconst)
        return false;
    *offset = (int16_t)operations[1].number;
    return *offset == (int64_t)operations[1].number;
}

static enum rule_kind read_row(const struct unwind_tables *tables, Dwarf_Frame *row,
                               struct rule *rule)
{
    bool is_signal = false;
    if (dwarf_frame_info(row, NULL, NULL, &is_signal) !=
        arch_register_to_dwarf(REGISTER_IP, tables->is_32bit))
        return RULE_NONE;
    enum rule_kind kind = read_frame_address(tables, row, rule);
    if (kind == RULE_NONE || is_signal)
        return kind == RULE_NONE ? RULE_NONE : RULE_SIGNAL;
    for (size_t i = 0; i < RULE_SAVED_COUNT; i++)
        if (!read_saved(row, arch_register_to_dwarf(rule_saved_registers[i], tables->is_32bit),
                        &rule->saved_at[i]))
            return RULE_EXPRESSION;
    return rule->saved_at[RULE_SAVED_IP] == 0 ? RULE_ROOT : kind;
}

/* ROW covers the byte before the return address, if anything does. */
static bool returns_to_start(struct location location, Dwarf_Frame *row)
{
    uint64_t target = location.address + 1;
    Dwarf_Addr end = target;
    if (row)
        dwarf_frame_info(row, NULL, &end, NULL);
    if (end != target || code_follows_call(tables_of(location.module), target))
        return false;
    const struct fde *function = tables_find_function(tables_of(location.module), target);
    return function && function->start == target;
}

static enum rule_kind infer(struct location location, bool interrupted, struct rule *rule)
{
    return code_find_exit(tables_of(location.module), location.address + !interrupted, !interrupted,
                          rule)
               ? RULE_INFERRED
               : RULE_NONE;
}

static enum rule_kind work_out(struct notes *notes, struct location location, bool interrupted,
                               struct rule *rule)
{
    struct unwind_tables *tables = tables_of(location.module);
    struct runtime_binding runtime = location.module->runtime;
    if (runtime.hooks && runtime.hooks->find_rule &&
        runtime.hooks->find_rule(runtime.state, location.address, rule))
        return rule->kind;
    enum rule_kind kind = RULE_NONE;
    AUTO_FREE Dwarf_Frame *row = tables_find_row(tables, location.address);
    if (tables->functions.has_damage)
        notes_add(notes,
                  "the unwind table of %s has entries that cannot be read, so stacks may be cut in "
                  "their functions; rebuild or reinstall it",
                  location.module->path);
    if (row)
        kind = read_row(tables, row, rule);
    bool is_planted = kind != RULE_SIGNAL && !interrupted && returns_to_start(location, row);
    if (kind != RULE_NONE && !is_planted)
        return kind;
    rule->frame_offset = code_find_signal_context(tables, location.address + !interrupted);
    if (rule->frame_offset != 0)
        return RULE_RESTORER;
    if (is_planted)
        return RULE_PLANTED;
    return code_is_entry(tables, location.address) ? RULE_ROOT : RULE_NONE;
}

static inline struct rule *look_up(struct rules *rules, struct location location, unsigned question)
{
    if (location.module->kind != MODULE_FILE)
        return &rules->none;
    uint64_t key = location.address << QUESTION_BITS | question;
    uint32_t serial = location.module->serial;
    struct remembered_rule *slot = rules_slot(rules, key, serial);
    if (__builtin_expect(slot->serial == serial && slot->key == key, true))
        return &slot->rule;

    *slot = (struct remembered_rule){key, serial};
    bool interrupted = question & QUESTION_INTERRUPTED;
    if (question & QUESTION_HANDOVER)
        slot->rule.kind = code_find_handover(tables_of(location.module), location.address);
    else if (question & QUESTION_BY_CODE)
        slot->rule.kind = infer(location, interrupted, &slot->rule);
    else
        slot->rule.kind = work_out(rules->notes, location, interrupted, &slot->rule);
    return &slot->rule;
}

const struct rule *rule_at(struct rules *rules, struct location location, bool interrupted)
{
    return look_up(rules, location, interrupted ? QUESTION_INTERRUPTED : 0);
}

struct rule *rule_by_code(struct rules *rules, struct location location, bool interrupted)
{
    return look_up(rules, location, QUESTION_BY_CODE | (interrupted ? QUESTION_INTERRUPTED : 0));
}

enum handover rules_handover(struct rules *rules, struct location location)
{
    return tables_of(location.module)->elf ? look_up(rules, location, QUESTION_HANDOVER)->kind
                                           : HANDOVER_UNKNOWN;
}
