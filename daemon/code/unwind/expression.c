#include "daemon/code/unwind/expression.h"

#include "daemon/arch/patterns.h"
#include "daemon/code/elf/tables.h"
#include "proto/base/memory.h"

#include <dwarf.h>

#define VALUES_MAX 64
/* A damaged expression may loop for ever. */
#define OPERATIONS_MAX 10000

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
    int reg = arch_register_from_dwarf(number, machine->tables->is_32bit);
    return reg < REGISTER_COUNT && push(machine, machine->cursor->registers[reg] + offset);
}

static bool pick(struct machine *machine, uint64_t below_top)
{
    return below_top < machine->depth &&
           push(machine, machine->values[machine->depth - 1 - below_top]);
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
    case DW_OP_or:
        return push(machine, left | right);
    case DW_OP_xor:
        return push(machine, left ^ right);
    case DW_OP_shl:
        return right < 64 && push(machine, left << right);
    case DW_OP_shr:
        return right < 64 && push(machine, left >> right);
    case DW_OP_shra:
        return right < 64 && push(machine, (int64_t)left >> right);
    case DW_OP_div:
        return (int64_t)right > 0 && push(machine, (int64_t)left / (int64_t)right);
    case DW_OP_mod:
        return right > 0 && push(machine, left % right);
    case DW_OP_eq:
    case DW_OP_ne:
        return push(machine, (left == right) == (atom == DW_OP_eq));
    case DW_OP_ge:
    case DW_OP_lt:
        return push(machine, ((int64_t)left >= (int64_t)right) == (atom == DW_OP_ge));
    case DW_OP_le:
    case DW_OP_gt:
        return push(machine, ((int64_t)left <= (int64_t)right) == (atom == DW_OP_le));
    case DW_OP_swap:
        return push(machine, right) && push(machine, left);
    default:
        return false;
    }
}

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
    case DW_OP_deref_size:
        return operation->number - 1 < sizeof(uint64_t) && dereference(machine) &&
               push(machine, UINT64_MAX >> (64 - 8 * operation->number)) &&
               combine(machine, DW_OP_and);
    case DW_OP_dup:
    case DW_OP_over:
        return pick(machine, atom == DW_OP_over);
    case DW_OP_pick:
        return pick(machine, operation->number);
    case DW_OP_not:
    case DW_OP_neg:
        return push(machine, UINT64_MAX) &&
               combine(machine, atom == DW_OP_not ? DW_OP_xor : DW_OP_mul);
    case DW_OP_drop:
    case DW_OP_bra:
        return machine->depth-- > 0;
    case DW_OP_stack_value:
    case DW_OP_skip:
    case DW_OP_nop:
        return true;
    default:
        return combine(machine, atom);
    }
}

/* The index of the operation that follows the one at AT, which has just run. A jump is by bytes,
 * from the end of its own three. */
static size_t next_index(const struct machine *machine, const Dwarf_Op *operations, size_t count,
                         size_t at)
{
    const Dwarf_Op *jump = &operations[at];
    if (jump->atom != DW_OP_skip && (jump->atom != DW_OP_bra || !machine->values[machine->depth]))
        return at + 1;
    size_t index = 0;
    while (index < count && operations[index].offset != jump->offset + 3 + jump->number)
        index++;
    return index;
}

static bool evaluate(struct machine *machine, const Dwarf_Op *operations, size_t count,
                     bool is_place, uint64_t *result)
{
    machine->depth = 0;
    machine->is_value = false;
    for (size_t at = 0, n_run = 0; at < count; at = next_index(machine, operations, count, at))
        if (++n_run > OPERATIONS_MAX || !run(machine, &operations[at]))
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
    int number = arch_register_to_dwarf(reg, machine->tables->is_32bit);
    return number >= 0 && dwarf_frame_register(row, number, storage, &operations, &count) == 0 &&
           evaluate(machine, operations, count, true, value);
}

enum step expression_step(struct cursor *cursor, struct location location)
{
    struct machine machine = {.cursor = cursor, .tables = tables_of(location.module)};
    AUTO_FREE Dwarf_Frame *row = tables_find_row(tables_of(location.module), location.address);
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
