#include "daemon/code/elf/plt.h"

#include "daemon/arch/stub.h"
#include "daemon/code/elf/relocations.h"
#include "proto/base/text.h"

static struct stub stub_at(Elf *elf, uint64_t address)
{
    return stub_decode(bytes_at(elf, address), address, gelf_getclass(elf) == ELFCLASS32);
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
    struct stub stub = stub_at(elf, start);
    if (stub.kind == STUB_LAZY)
        return decode_lazy_binding(elf, stub.value, relocation);
    if (stub.kind == STUB_GOT_SLOT)
        return relocation_of_slot(elf, offset_table(elf) + stub.value, relocation);
    return stub.kind == STUB_SLOT && relocation_of_slot(elf, stub.value, relocation);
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

bool plt_find(Elf *elf, uint64_t address, struct plt_stub *stub)
{
    struct section section = section_at(elf, address);
    struct bytes table = section_bytes(elf, &section);
    if (!is_table(&section) || !table.data)
        return false;
    uint64_t start = section.header.sh_addr + stub_start(table, address - section.header.sh_addr);
    struct relocation relocation;
    if (!decode(elf, start, &relocation))
        return false;
    *stub = (struct plt_stub){start, relocation.symbol, relocation.addend};
    return true;
}

bool plt_follow_jump(Elf *elf, uint64_t address, uint64_t *target)
{
    struct stub stub = stub_at(elf, address);
    *target = stub.value;
    return stub.kind == STUB_JUMP;
}
