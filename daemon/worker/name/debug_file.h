/* Finds a module's separate debug file, through the capturer. */
#pragma once

#include "daemon/worker/module.h"

/* In hex; null if ELF has none. The caller frees it. */
char *elf_build_id(Elf *elf);
/* The debug file that matches ELF, the module's own image; null if there is none. */
Elf *debug_file_open(const struct module *module, Elf *elf);
