/* Names kernel addresses one at a time. That takes microseconds, where reading /proc/kallsyms takes
 * 70 ms and 10 MB, and it knows the modules and BPF programs that were loaded during the run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct symbol_describer {
    struct symbol_bpf *program;
    bool tried;
};

/* "name+0xOFFSET/0xSIZE", or the address in hex if no symbol holds it. Null if the kernel cannot be
 * asked. The caller frees it. */
char *kernel_symbol_describe(struct symbol_describer *kernel, uint64_t address);
