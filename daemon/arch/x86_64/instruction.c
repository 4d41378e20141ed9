#include "daemon/arch/instruction.h"

#include "proto/base/memory.h"

#include <Zydis/Zydis.h>

/* The kernel refuses a locked instruction. A repeated one would trap at each turn. */
#define UNPROBEABLE_PREFIXES \
    (ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)

static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return INSTRUCTION_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return INSTRUCTION_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return decoded->mnemonic == ZYDIS_MNEMONIC_JMP ? INSTRUCTION_JUMP : INSTRUCTION_PLAIN;
    case ZYDIS_CATEGORY_RET:
        return INSTRUCTION_RETURN;
    default:
        break;
    }
    ZydisMnemonic name = decoded->mnemonic;
    bool traps = name == ZYDIS_MNEMONIC_UD2 || name == ZYDIS_MNEMONIC_UD1 ||
                 name == ZYDIS_MNEMONIC_HLT || name == ZYDIS_MNEMONIC_INT3;
    return traps ? INSTRUCTION_TRAP : INSTRUCTION_PLAIN;
}

static ZydisRegister whole(ZydisRegister part)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

static uint16_t register_in(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? whole(operand->reg.value) : 0;
}

static bool writes(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                   ZydisRegister reg)
{
    ARRAY_FOREACH (operand, operands, decoded->operand_count)
        if (register_in(operand) == reg && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            return true;
    return false;
}

static int8_t stack_change(const ZydisDecodedInstruction *decoded,
                           const ZydisDecodedOperand *operands)
{
    if (kind_of(decoded) != INSTRUCTION_PLAIN || !writes(decoded, operands, ZYDIS_REGISTER_RSP))
        return 0;
    ZydisMnemonic name = decoded->mnemonic;
    return name == ZYDIS_MNEMONIC_PUSH || name == ZYDIS_MNEMONIC_SUB || name == ZYDIS_MNEMONIC_AND
               ? 1
               : -1;
}

static bool has_segment_prefix(const ZydisDecodedInstruction *decoded)
{
    for (size_t i = 0; i < decoded->raw.prefix_count; i++) {
        uint8_t prefix = decoded->raw.prefixes[i].value;
        if (prefix == 0x26 || prefix == 0x2e || prefix == 0x36 || prefix == 0x3e)
            return true;
    }
    return false;
}

/* The kernel refuses some instructions, but only as the file is mapped, when nobody hears of it.
 * Many kernels take a vector instruction for the jump or no-op that shares its opcode. The others
 * would see that they are single-stepped, or would wait with the thread's signals held back. */
static bool is_probeable(const ZydisDecodedInstruction *decoded)
{
    ZydisInstructionCategory category = decoded->meta.category;
    return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           !(decoded->attributes & (UNPROBEABLE_PREFIXES | ZYDIS_ATTRIB_IS_PRIVILEGED)) &&
           !has_segment_prefix(decoded) && kind_of(decoded) != INSTRUCTION_TRAP &&
           category != ZYDIS_CATEGORY_SYSCALL && category != ZYDIS_CATEGORY_INTERRUPT &&
           category != ZYDIS_CATEGORY_IO && category != ZYDIS_CATEGORY_IOSTRINGOP &&
           decoded->meta.isa_ext != ZYDIS_ISA_EXT_RTM &&
           decoded->mnemonic != ZYDIS_MNEMONIC_PUSHFQ && decoded->mnemonic != ZYDIS_MNEMONIC_PUSHFD;
}

static bool is_invisible(const ZydisDecodedInstruction *decoded,
                         const ZydisDecodedOperand *operands)
{
    static const ZydisRegister watched[] = {
        ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RDX,
        ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_R14,
    };
    ARRAY_FOREACH (reg, watched, ARRAY_LENGTH(watched))
        if (writes(decoded, operands, *reg))
            return false;
    return kind_of(decoded) == INSTRUCTION_PLAIN;
}

static bool is_odd(const ZydisDecodedInstruction *decoded, const uint8_t *bytes)
{
    ZydisInstructionCategory category = decoded->meta.category;
    return (decoded->length >= 2 && bytes[0] == 0 && bytes[1] == 0) ||
           category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP ||
           decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
}

static bool decode(struct bytes code, bool is_32bit, ZydisDecodedInstruction *decoded,
                   ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder,
                     is_32bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
                     is_32bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
    return code.size > 0 &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.size, decoded, operands));
}

void instruction_append_text(struct bytes code, uint64_t address, bool is_32bit, struct buffer *out)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisFormatter formatter;
    char text[256];
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    if (decode(code, is_32bit, &decoded, operands) &&
        ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                     decoded.operand_count_visible, text,
                                                     sizeof(text), address, NULL)))
        buffer_append_string(out, text);
}

struct instruction instruction_decode(struct bytes code, uint64_t address, bool is_32bit)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode(code, is_32bit, &decoded, operands))
        return (struct instruction){0};

    struct instruction result = {
        .kind = kind_of(&decoded),
        .length = decoded.length,
        .stack = stack_change(&decoded, operands),
        .is_locked = decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK,
        .is_no_op = decoded.mnemonic == ZYDIS_MNEMONIC_NOP,
        .is_odd = is_odd(&decoded, code.data),
        .sum = decoded.mnemonic == ZYDIS_MNEMONIC_ADD &&
                       operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE
                   ? register_in(&operands[0])
                   : 0,
        .via = decoded.mnemonic == ZYDIS_MNEMONIC_JMP ? register_in(&operands[0]) : 0,
        .is_untracked = decoded.attributes & ZYDIS_ATTRIB_HAS_NOTRACK,
        .is_probeable = is_probeable(&decoded),
        .is_invisible = is_invisible(&decoded, operands),
    };
    ARRAY_FOREACH (operand, operands, decoded.operand_count_visible) {
        ZyanU64 absolute = 0;
        bool is_code = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        if (ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded, operand, address, &absolute)))
            *(is_code ? &result.target : &result.operand) = absolute;
        else if (is_code)
            result.constant = operand->imm.value.u;
    }
    return result;
}
