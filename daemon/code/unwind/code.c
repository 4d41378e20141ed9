#include "daemon/code/unwind/code.h"

#include "daemon/arch/effect.h"
#include "daemon/arch/instruction.h"
#include "daemon/arch/patterns.h"
#include "daemon/code/unwind/trace.h"
#include "proto/base/memory.h"
#include "proto/base/table.h"

#define ENTRY_CODE_MAX 128
#define FUNCTION_ALIGNMENT 16
#define HANDOVER_INSTRUCTIONS_MAX 1024

bool code_follows_call(struct unwind_tables *tables, uint64_t address)
{
    uint8_t bytes[ARCH_CALL_SIZE_MAX + 1];
    return tables_read(tables, address - ARCH_CALL_SIZE_MAX, bytes, sizeof(bytes)) &&
           arch_follows_call(bytes + ARCH_CALL_SIZE_MAX);
}

uint64_t code_called_before(struct unwind_tables *tables, uint64_t address)
{
    uint8_t bytes[ARCH_DIRECT_CALL_SIZE];
    uint64_t call = address - sizeof(bytes);
    return tables_read(tables, call, bytes, sizeof(bytes)) ? arch_direct_call_target(bytes, call)
                                                           : 0;
}

int code_find_signal_context(struct unwind_tables *tables, uint64_t address)
{
    uint8_t bytes[ARCH_RESTORER_SIZE_MAX];
    if (!tables_read(tables, address, bytes, sizeof(bytes)))
        return 0;
    return arch_find_signal_context(bytes, tables->is_32bit);
}

/* It runs straight on from the entry point, through calls, until another function may begin. */
bool code_is_entry(struct unwind_tables *tables, uint64_t address)
{
    if (tables->entry == 0 || address - tables->entry >= ENTRY_CODE_MAX)
        return false;
    for (uint64_t at = tables->entry;;) {
        size_t size = 0;
        const uint8_t *bytes = tables_bytes(tables, at, &size);
        struct effect effect = effect_of(bytes, size, tables->is_32bit);
        at += effect.length;
        if (at > address)
            return true;
        if (effect.kind == EFFECT_PADDING || effect.kind > EFFECT_CALL ||
            (effect.kind == EFFECT_CALL && at % FUNCTION_ALIGNMENT == 0))
            return false;
    }
}

static enum handover follow_callee(struct unwind_tables *tables, uint64_t address,
                                   struct table *seen)
{
    enum handover found = HANDOVER_NONE;
    for (bool is_new = true; found != HANDOVER_POSSIBLE;) {
        table_insert(seen, &address, sizeof(address), 0, &is_new);
        struct bytes code = {0};
        code.data = tables_bytes(tables, address, &code.size);
        if (!code.data || table_count(seen) > HANDOVER_INSTRUCTIONS_MAX)
            return HANDOVER_UNKNOWN;
        struct instruction instruction = instruction_decode(code, address, tables->is_32bit);
        if (!is_new || instruction.kind == INSTRUCTION_INVALID ||
            instruction.kind > INSTRUCTION_JUMP)
            break;
        if (instruction.kind == INSTRUCTION_JUMP && !instruction.target)
            return instruction.operand ? HANDOVER_UNKNOWN : HANDOVER_POSSIBLE;
        if (instruction.kind == INSTRUCTION_BRANCH)
            found = follow_callee(tables, instruction.target, seen) ?: found;
        address = instruction.kind == INSTRUCTION_JUMP ? instruction.target
                                                       : address + instruction.length;
    }
    return found;
}

enum handover code_find_handover(struct unwind_tables *tables, uint64_t address)
{
    if (!code_follows_call(tables, address))
        return HANDOVER_NONE;
    uint64_t callee = code_called_before(tables, address);
    CLEANUP(table_done) struct table seen = {0};
    return tables_bytes(tables, callee, &(size_t){0}) && callee != 0
               ? follow_callee(tables, callee, &seen)
               : HANDOVER_POSSIBLE;
}

static bool view_segment(struct unwind_tables *tables, uint64_t ip, struct code_view *code)
{
    ARRAY_FOREACH (load, tables->loads, tables->n_loads) {
        if (ip - load->p_vaddr >= load->p_filesz)
            continue;
        *code = (struct code_view){.address = load->p_vaddr, .is_32bit = tables->is_32bit};
        code->bytes = tables_bytes(tables, load->p_vaddr, &code->size);
        return code->bytes != NULL;
    }
    return false;
}

static bool find_exit(const struct code_view *code, uint64_t ip, bool after_call, struct rule *rule)
{
    if (trace_to_exit(code, ip, after_call, rule))
        return true;
    uint64_t before = ip - 1 - code->address;
    if (before >= code->size || !arch_sets_frame_pointer(code->bytes + before, code->size - before))
        return false;
    return trace_from_entry(code, ip - 1, ip, rule);
}

bool code_find_exit(struct unwind_tables *tables, uint64_t ip, bool after_call, struct rule *rule)
{
    struct code_view code;
    return view_segment(tables, ip, &code) && find_exit(&code, ip, after_call, rule);
}

bool code_find_way_in(struct unwind_tables *tables, uint64_t entry, uint64_t ip, struct rule *rule)
{
    struct code_view code;
    return view_segment(tables, ip, &code) && trace_from_entry(&code, entry, ip, rule);
}

bool code_find_exit_in_capture(const struct raw_capture *capture, struct rule *rule)
{
    uint64_t ip = capture->registers[REGISTER_IP];
    struct code_view code = {capture->code, sizeof(capture->code), ip - capture->code_before,
                             capture->flags & CAPTURE_32BIT};
    return (capture->flags & CAPTURE_HAS_CODE) && find_exit(&code, ip, false, rule);
}
