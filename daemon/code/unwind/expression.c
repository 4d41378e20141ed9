#include "daemon/code/unwind/expression.h"

#include "daemon/code/elf/tables.h"
#include "proto/base/memory.h"

#include <dwarf.h>

#define VALUES_MAX 16

struct machine {
    struct cursor *cursor;
    const struct unwind_tables *tables;
    uint64_t frame_address;
    uint64_t values[VALUES_MAX];
    size_t depth;
    bool is_value; /* the result is the register's value, not where it was saved */
    bool missed_memory;
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == VALUES_MAX)
        return false;
    machine->values[machine->depth++] = value & machine->cursor->word_mask;
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    int reg = tables_register(machine->tables, number);
    return reg < REGISTER_COUNT && push(machine, machine->cursor->registers[reg] + offset);
}

static bool dereference(struct machine *machine)
{
    if (machine->depth == 0)
        return false;
    uint64_t *top = &machine->values[machine->depth - 1];
    machine->missed_memory = !cursor_read(machine->cursor, *top, top);
    return !machine->missed_memory;
}

static bool combine(struct machine *machine, uint8_t atom)
{
    if (machine->depth < 2)
        return false;
    uint64_t right = machine->values[--machine->depth];
    uint64_t left = machine->values[--machine->depth];
    switch (atom) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_shl:
        return right < 64 && push(machine, left << right);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

/* These are the operations that compilers and linkers put in unwind tables. */
static bool run(struct machine *machine, const Dwarf_Op *operation)
{
    uint8_t atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(machine, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(machine, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(machine, atom - DW_OP_breg0, operation->number);
    machine->is_value = atom == DW_OP_regx || atom == DW_OP_stack_value;
    switch (atom) {
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_regx:
        return push_register(machine, operation->number, 0);
    case DW_OP_call_frame_cfa:
        return push(machine, machine->frame_address);
    case DW_OP_plus_uconst:
        return push(machine, operation->number) && combine(machine, DW_OP_plus);
    case DW_OP_deref:
        return dereference(machine);
    case DW_OP_stack_value:
        return true;
    default:
        return combine(machine, atom);
    }
}

static bool evaluate(struct machine *machine, const Dwarf_Op *operations, size_t count,
                     bool is_place, uint64_t *result)
{
    machine->depth = 0;
    machine->is_value = false;
    ARRAY_FOREACH (operation, operations, count)
        if (!run(machine, operation))
            return false;
    if (machine->depth == 0 || (is_place && !machine->is_value && !dereference(machine)))
        return false;
    *result = machine->values[machine->depth - 1];
    return true;
}

static bool restore(struct machine *machine, Dwarf_Frame *row, int reg, uint64_t *value)
{
    Dwarf_Op storage[3];
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    int number = tables_number(machine->tables, reg);
    return number >= 0 && dwarf_frame_register(row, number, storage, &operations, &count) == 0 &&
           evaluate(machine, operations, count, true, value);
}

enum step expression_step(struct cursor *cursor, struct location location)
{
    struct machine machine = {.cursor = cursor, .tables = tables_of(location.module)};
    AUTO_FREE Dwarf_Frame *row = tables_find_row(location.module, location.address);
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    uint64_t registers[REGISTER_COUNT];
    memcpy(registers, cursor->registers, sizeof(registers));
    if (!row || dwarf_frame_cfa(row, &operations, &count) != 0 ||
        !evaluate(&machine, operations, count, false, &machine.frame_address) ||
        !restore(&machine, row, REGISTER_IP, &registers[REGISTER_IP]))
        return machine.missed_memory ? STEP_NO_MEMORY : STEP_NO_INFO;

    registers[REGISTER_SP] = machine.frame_address;
    for (int reg = 0; reg < REGISTER_IP; reg++)
        restore(&machine, row, reg, &registers[reg]);
    memcpy(cursor->registers, registers, sizeof(registers));
    return STEP_DONE;
}
