/* The kernel's symbols, read from kallsyms when the first one is needed. */
#pragma once

#include "daemon/worker/name/symbols.h"

/* Takes over FD. The analysis thread calls it before it hands over any record. */
void kernel_symbols_set_source(int fd);
const struct symbol *kernel_symbols_find(uint64_t address);
/* The start of the kernel's code. Addresses are given relative to it, which hides its place. */
uint64_t kernel_symbols_base(void);
