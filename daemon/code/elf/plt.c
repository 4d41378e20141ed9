#include "daemon/code/elf/plt.h"

#include "proto/base/text.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
#define OPERAND_SIZE 4

/* x86 instructions, up to their 32-bit operand if they have one. */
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

static struct code enter(Elf *elf, uint64_t address)
{
    struct code code = {bytes_at(elf, address), address};
    if (!take(&code, ENDBR64, NULL))
        take(&code, ENDBR32, NULL);
    return code;
}

static bool decode_lazy_binding(Elf *elf, uint32_t operand, struct relocation *relocation)
{
    bool is_32bit = gelf_getclass(elf) == ELFCLASS32;
    struct section table = section_named(elf, is_32bit ? ".rel.plt" : ".rela.plt");
    size_t index = is_32bit ? operand / sizeof(Elf32_Rel) : operand;
    return relocation_at_index(elf, &table, index, relocation);
}

static uint64_t offset_table(Elf *elf)
{
    return section_named(elf, ".got.plt").header.sh_addr
               ?: section_named(elf, ".got").header.sh_addr;
}

static bool decode(Elf *elf, uint64_t start, struct relocation *relocation)
{
    struct code code = enter(elf, start);
    int32_t operand = 0;
    if (take(&code, PUSH, &operand))
        return decode_lazy_binding(elf, operand, relocation);
    if (!take(&code, MOVE_TO_R11, &operand))
        take(&code, MOVE_TO_ECX, &operand);
    take(&code, BND_PREFIX, NULL);
    if (take(&code, JUMP_THROUGH_EBX, &operand))
        return relocation_of_slot(elf, offset_table(elf) + operand, relocation);
    if (!take(&code, JUMP_THROUGH_MEMORY, &operand))
        return false;
    bool is_absolute = gelf_getclass(elf) == ELFCLASS32;
    return relocation_of_slot(elf, is_absolute ? (uint32_t)operand : code.address + operand,
                              relocation);
}

static bool is_table(const struct section *section)
{
    return section->handle &&
           (text_after(section->name, ".plt") || text_equal(section->name, ".iplt"));
}

bool plt_holds(Elf *elf, uint64_t address)
{
    struct section section = section_at(elf, address);
    return is_table(&section);
}

/* A short stub is one jump, and no long stub has such a jump in its middle. */
static uint64_t stub_start(Elf *elf, uint64_t table, uint64_t address)
{
    uint64_t start = address - (address - table) % SHORT_STUB_SIZE;
    struct code code = {bytes_at(elf, start), start};
    take(&code, BND_PREFIX, NULL);
    if (take(&code, JUMP_THROUGH_MEMORY, NULL) || take(&code, JUMP_THROUGH_EBX, NULL))
        return start;
    return address - (address - table) % STUB_SIZE;
}

bool plt_find(Elf *elf, uint64_t address, struct plt_stub *stub)
{
    struct section section = section_at(elf, address);
    if (!is_table(&section))
        return false;
    uint64_t start = stub_start(elf, section.header.sh_addr, address);
    struct relocation relocation;
    if (!decode(elf, start, &relocation))
        return false;
    *stub = (struct plt_stub){start, relocation.symbol, relocation.addend};
    return true;
}

bool plt_follow_jump(Elf *elf, uint64_t address, uint64_t *target)
{
    struct code code = enter(elf, address);
    int32_t distance = 0;
    if (!take(&code, JUMP, &distance))
        return false;
    *target = code.address + distance;
    return true;
}
