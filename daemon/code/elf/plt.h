/* Finds where a stub in a procedure linkage table leads. Linkers order and size their stubs in
 * different ways, so the stub itself is decoded, and its slot is looked up in the relocations. */
#pragma once

#include "daemon/code/elf/sections.h"

struct plt_stub {
    uint64_t start;
    const char *symbol; /* null if it leads to an indirect function of the same file */
    uint64_t resolver;  /* of that function */
};

bool plt_holds(Elf *elf, uint64_t address);
/* False for the table's header, which belongs to no function. */
bool plt_find(Elf *elf, uint64_t address, struct plt_stub *stub);
/* Whether the code at ADDRESS is only a jump, and where to. */
bool plt_follow_jump(Elf *elf, uint64_t address, uint64_t *target);
