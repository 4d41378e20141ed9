/* What the loader is to write into an ELF file's slots. */
#pragma once

#include "daemon/code/elf/sections.h"

struct relocation {
    uint64_t addend;
    const char *symbol; /* null if it has none */
};

bool relocation_at_index(Elf *elf, const struct section *section, size_t index,
                         struct relocation *relocation);
/* The dynamic relocation that fills SLOT. */
bool relocation_of_slot(Elf *elf, uint64_t slot, struct relocation *relocation);
