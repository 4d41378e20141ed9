#include "daemon/arch/patterns.h"

#include "arch_machine.h"
#include "proto/base/memory.h"

#include <string.h>
#include <sys/param.h>
#include <sys/ucontext.h>

#define CALL_DIRECT 0xe8
#define CALL_INDIRECT 0xff
#define PUSH_FP 0x55

static const uint8_t i386_registers[] = {REGISTER_AX, REGISTER_CX, REGISTER_DX,
                                         REGISTER_BX, REGISTER_SP, REGISTER_FP,
                                         REGISTER_SI, REGISTER_DI, REGISTER_IP};

/* This runs for each frame that has no table, so it does without the decoder. */
static size_t indirect_call_size(const uint8_t *bytes)
{
    unsigned mode = bytes[1] >> 6;
    unsigned operation = bytes[1] >> 3 & 7;
    unsigned base = bytes[1] & 7;
    if (bytes[0] != CALL_INDIRECT || operation != 2)
        return 0;
    bool has_index = mode != 3 && base == 4;
    bool is_absolute = mode == 0 && (has_index ? bytes[2] & 7U : base) == 5;
    return 2 + has_index + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

bool arch_sets_frame_pointer(const uint8_t *bytes, size_t size)
{
    return size >= 4 && bytes[0] == PUSH_FP &&
           (memcmp(bytes + 1, "\x48\x89\xe5", 3) == 0 || memcmp(bytes + 1, "\x48\x8b\xec", 3) == 0);
}

bool arch_follows_call(const uint8_t *end)
{
    for (size_t size = 2; size <= ARCH_CALL_SIZE_MAX; size++)
        if (indirect_call_size(end - size) == size)
            return true;
    return end[-ARCH_DIRECT_CALL_SIZE] == CALL_DIRECT;
}

uint64_t arch_direct_call_target(const uint8_t *call, uint64_t address)
{
    int32_t distance = 0;
    memcpy(&distance, call + 1, sizeof(distance));
    return call[0] == CALL_DIRECT ? address + ARCH_DIRECT_CALL_SIZE + distance : 0;
}

/* Each loads the number of sigreturn or rt_sigreturn, and makes the syscall. */
int arch_find_signal_context(const uint8_t *bytes, bool is_32bit)
{
    static const struct {
        bool is_32bit;
        uint8_t size;
        uint8_t bytes[ARCH_RESTORER_SIZE_MAX];
        int registers_at;
    } restorers[] = {
        {false, 9, {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}, ARCH_UCONTEXT_REGISTERS},
        {false, 7, {0xb8, 15, 0, 0, 0, 0x0f, 0x05}, ARCH_UCONTEXT_REGISTERS},
        {true, 8, {0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80}, ARCH_SIGNAL_REGISTERS_32},
        {true, 7, {0xb8, 173, 0, 0, 0, 0xcd, 0x80}, ARCH_RT_SIGNAL_REGISTERS_32},
    };
    ARRAY_FOREACH (restorer, restorers, ARRAY_LENGTH(restorers))
        if (restorer->is_32bit == is_32bit && memcmp(bytes, restorer->bytes, restorer->size) == 0)
            return restorer->registers_at;
    return 0;
}

size_t arch_signal_context_word(int reg, bool is_32bit)
{
    static const uint8_t places_64[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    /* It has no R8 to R15. */
    static const uint8_t places_32[REGISTER_COUNT] = {11, 9, 10, 8, 5, 4, 6, 7, [REGISTER_IP] = 14};
    return is_32bit ? places_32[reg] : places_64[reg];
}

int arch_register_from_dwarf(uint64_t number, bool is_32bit)
{
    if (is_32bit)
        return number < ARRAY_LENGTH(i386_registers) ? i386_registers[number] : REGISTER_COUNT;
    return (int)MIN(number, REGISTER_COUNT);
}

int arch_register_to_dwarf(int reg, bool is_32bit)
{
    if (!is_32bit)
        return reg;
    const uint8_t *found = memchr(i386_registers, reg, sizeof(i386_registers));
    return found ? (int)(found - i386_registers) : -1;
}
