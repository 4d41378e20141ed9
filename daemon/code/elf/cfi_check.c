#include "daemon/code/elf/cfi_check.h"

#include "proto/base/memory.h"

#include <dwarf.h>

#define REGISTER_NUMBER_MAX 255
#define PRIMARY_OPCODE 0xc0

/* A letter for each operand: a register, a number, a block, an address, or a count of bytes. */
static const char *const operands[] = {
    [DW_CFA_set_loc] = "a",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rr",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
    [DW_CFA_nop] = "",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
};

static uint64_t take_number(const uint8_t **at, const uint8_t *end)
{
    uint64_t value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

static bool take_operands(const char *letters, const uint8_t **at, const uint8_t *end,
                          size_t address_size)
{
    for (; *letters; letters++) {
        bool is_fixed = *letters <= '9' || *letters == 'a';
        uint64_t value = *letters == 'a' ? address_size
                         : is_fixed      ? (uint64_t)(*letters - '0')
                                         : take_number(at, end);
        uint64_t skipped = is_fixed || *letters == 'b' ? value : 0;
        if (skipped > (uint64_t)(end - *at) || (*letters == 'r' && value > REGISTER_NUMBER_MAX))
            return false;
        *at += skipped;
    }
    return true;
}

bool cfi_check_instructions(const uint8_t *at, const uint8_t *end, bool augmented,
                            size_t address_size)
{
    if (at > end || (augmented && !take_operands("b", &at, end, address_size)))
        return false;
    while (at < end) {
        uint8_t opcode = *at++;
        const char *letters = opcode < ARRAY_LENGTH(operands) ? operands[opcode] : NULL;
        if (opcode & PRIMARY_OPCODE)
            letters = (opcode & PRIMARY_OPCODE) == DW_CFA_offset ? "n" : "";
        if (!letters || !take_operands(letters, &at, end, address_size))
            return false;
    }
    return true;
}
