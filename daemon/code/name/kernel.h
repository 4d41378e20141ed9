/* The kernel's symbols. The capturer asks the kernel about each function as it turns up; where it
 * cannot, as without BPF, all of kallsyms is read. */
#pragma once

#include "daemon/code/elf/symbols.h"
#include "daemon/code/module/callchain.h"

/* Takes over FD, which is kallsyms. The analysis thread calls it before it hands over a record. */
void kernel_symbols_set_source(int fd);
const struct symbol *kernel_symbols_find(uint64_t address);
/* The start of the kernel's code. Addresses are given relative to it, which hides its place. */
uint64_t kernel_symbols_base(void);
/* How many of the innermost frames of STACK, taken in a tracepoint, are the profiler's own. */
size_t kernel_count_own_frames(const struct callchain *stack);
