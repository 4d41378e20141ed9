#include "daemon/arch/stub.h"

#include <string.h>

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
#define OPERAND_SIZE 4

/* Instructions, up to their 32-bit operand if they have one. */
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define ENDBR32 "\xf3\x0f\x1e\xfb"
#define BND_PREFIX "\xf2"
#define MOVE_TO_R11 "\x41\xbb"
#define MOVE_TO_ECX "\xb9"
#define PUSH "\x68"
#define JUMP "\xe9"
#define JUMP_THROUGH_MEMORY "\xff\x25"
#define JUMP_THROUGH_EBX "\xff\xa3"

struct code {
    struct bytes rest;
    uint64_t address;
};

/* Moves past the next instruction if it is OPCODE. OPERAND is null if it has none. */
static bool take(struct code *code, const char *opcode, int32_t *operand)
{
    size_t length = strlen(opcode);
    size_t size = length + (operand ? OPERAND_SIZE : 0);
    if (code->rest.size < size || memcmp(code->rest.data, opcode, length) != 0)
        return false;
    if (operand)
        memcpy(operand, code->rest.data + length, OPERAND_SIZE);
    code->rest = (struct bytes){code->rest.data + size, code->rest.size - size};
    code->address += size;
    return true;
}

struct stub stub_decode(struct bytes bytes, uint64_t address, bool is_32bit)
{
    struct code code = {bytes, address};
    int32_t operand = 0;
    if (!take(&code, ENDBR64, NULL))
        take(&code, ENDBR32, NULL);
    if (take(&code, JUMP, &operand))
        return (struct stub){STUB_JUMP, code.address + operand};
    if (take(&code, PUSH, &operand))
        return (struct stub){STUB_LAZY, (uint32_t)operand};
    if (!take(&code, MOVE_TO_R11, &operand))
        take(&code, MOVE_TO_ECX, &operand);
    take(&code, BND_PREFIX, NULL);
    if (take(&code, JUMP_THROUGH_EBX, &operand))
        return (struct stub){STUB_GOT_SLOT, operand};
    if (!take(&code, JUMP_THROUGH_MEMORY, &operand))
        return (struct stub){STUB_UNKNOWN};
    return (struct stub){STUB_SLOT, is_32bit ? (uint32_t)operand : code.address + operand};
}

/* A short stub is one jump, and no long stub has such a jump in its middle. */
size_t stub_start(struct bytes table, size_t offset)
{
    size_t start = offset - offset % SHORT_STUB_SIZE;
    struct code code = {{table.data + start, table.size - start}};
    take(&code, BND_PREFIX, NULL);
    if (take(&code, JUMP_THROUGH_MEMORY, NULL) || take(&code, JUMP_THROUGH_EBX, NULL))
        return start;
    return offset - offset % STUB_SIZE;
}
