/* The x86-64 registers in a perf sample. */
#pragma once

#include "arch_machine.h"

#include <asm/perf_regs.h>

/* AX to IP, and R8 to R15. */
#define SAMPLED_REGISTERS_MASK \
    (((1ULL << (PERF_REG_X86_IP + 1)) - 1) | (0xffULL << PERF_REG_X86_R8))

/* In the order of the mask's bits. */
static const enum arch_register sampled_registers[REGISTER_COUNT] = {
    REGISTER_AX,  REGISTER_BX,  REGISTER_CX,  REGISTER_DX,  REGISTER_SI,  REGISTER_DI,
    REGISTER_FP,  REGISTER_SP,  REGISTER_IP,  REGISTER_R8,  REGISTER_R9,  REGISTER_R10,
    REGISTER_R11, REGISTER_R12, REGISTER_R13, REGISTER_R14, REGISTER_R15,
};
