#include "daemon/arch/effect.h"

#include "arch_machine.h"
#include "proto/base/memory.h"

#include <Zydis/Zydis.h>

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Only the registers that matter to a walk are told apart. */
static uint8_t register_of(ZydisRegister part)
{
    switch (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part)) {
    case ZYDIS_REGISTER_RSP:
        return REGISTER_SP;
    case ZYDIS_REGISTER_RBP:
        return REGISTER_FP;
    case ZYDIS_REGISTER_RBX:
        return REGISTER_BX;
    case ZYDIS_REGISTER_R12:
        return REGISTER_R12;
    case ZYDIS_REGISTER_R13:
        return REGISTER_R13;
    case ZYDIS_REGISTER_R14:
        return REGISTER_R14;
    case ZYDIS_REGISTER_R15:
        return REGISTER_R15;
    default:
        return REGISTER_COUNT;
    }
}

static uint8_t whole_register(const struct decoded *decoded, size_t index)
{
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   operand->size == decoded->instruction.stack_width
               ? register_of(operand->reg.value)
               : REGISTER_COUNT;
}

static enum effect_kind read_jump(const struct decoded *decoded, struct effect *effect)
{
    const ZydisDecodedOperand *operand = &decoded->operands[0];
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        effect->amount = operand->imm.value.s;
        return decoded->instruction.meta.category == ZYDIS_CATEGORY_COND_BR ? EFFECT_BRANCH
                                                                            : EFFECT_JUMP;
    }
    /* Any other indirect jump may be a switch within the function. */
    bool is_fixed =
        operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE &&
        (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_NONE ||
         operand->mem.base == ZYDIS_REGISTER_EBX);
    return is_fixed ? EFFECT_TAIL_CALL : EFFECT_STOP;
}

static enum effect_kind read_assignment(const struct decoded *decoded, struct effect *effect)
{
    const ZydisDecodedOperand *from = &decoded->operands[1];
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    effect->target = whole_register(decoded, 0);
    if (effect->target == REGISTER_COUNT)
        return EFFECT_NONE;
    if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) {
        if (from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return EFFECT_NONE;
        effect->source = effect->target;
        effect->amount = mnemonic == ZYDIS_MNEMONIC_ADD ? from->imm.value.s : -from->imm.value.s;
        return EFFECT_SET;
    }
    if (from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        effect->source = whole_register(decoded, 1);
        return EFFECT_SET;
    }
    if (from->type != ZYDIS_OPERAND_TYPE_MEMORY || from->mem.index != ZYDIS_REGISTER_NONE)
        return EFFECT_NONE;
    effect->source = register_of(from->mem.base);
    effect->amount = from->mem.disp.value;
    return mnemonic == ZYDIS_MNEMONIC_LEA ? EFFECT_SET : EFFECT_LOAD;
}

static enum effect_kind read_clobber(const struct decoded *decoded, struct effect *effect)
{
    ARRAY_FOREACH (operand, decoded->operands, decoded->instruction.operand_count) {
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        effect->target = register_of(operand->reg.value);
        if (effect->target == REGISTER_SP || effect->target == REGISTER_FP)
            return EFFECT_CLOBBER;
    }
    return EFFECT_NONE;
}

static enum effect_kind classify(const struct decoded *decoded, struct effect *effect)
{
    if (decoded->instruction.meta.category == ZYDIS_CATEGORY_COND_BR)
        return read_jump(decoded, effect);
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return EFFECT_PADDING;
    case ZYDIS_MNEMONIC_PUSH:
        effect->source = whole_register(decoded, 0);
        return EFFECT_PUSH;
    case ZYDIS_MNEMONIC_POP:
        effect->target = whole_register(decoded, 0);
        return EFFECT_POP;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        return read_assignment(decoded, effect) ?: read_clobber(decoded, effect);
    case ZYDIS_MNEMONIC_LEAVE:
        return EFFECT_LEAVE;
    case ZYDIS_MNEMONIC_CALL:
        return EFFECT_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return read_jump(decoded, effect);
    case ZYDIS_MNEMONIC_RET:
        return EFFECT_RETURN;
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return EFFECT_STOP;
    default:
        return read_clobber(decoded, effect);
    }
}

struct effect effect_of(const uint8_t *bytes, size_t size, bool is_32bit)
{
    struct effect effect = {
        .kind = EFFECT_STOP, .target = REGISTER_COUNT, .source = REGISTER_COUNT};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder,
                     is_32bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
                     is_32bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
    struct decoded decoded;
    if (ZYAN_FAILED(
            ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.instruction, decoded.operands)))
        return effect;
    effect.length = decoded.instruction.length;
    effect.kind = classify(&decoded, &effect);
    return effect;
}
