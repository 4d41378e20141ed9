/* The kernel's symbols. The capturer asks the kernel about each function as it turns up; where it
 * cannot, as without BPF, all of kallsyms is read. */
#pragma once

#include "daemon/code/elf/symbols.h"
#include "daemon/code/module/callchain.h"
#include "daemon/code/name/naming.h"
#include "proto/base/buffer.h"

/* Set the first member, and leave the rest zeroed. */
struct kernel_symbols {
    struct naming *naming;
    bool has_base; /* and so `source`, which is kallsyms or -1 */
    uint64_t base;
    int source;
    struct buffer kallsyms;
    bool has_list;
    struct symbols listed;
    struct table asked; /* by address, a struct symbol; one without a name if there is none */
    struct table names;
};

const struct symbol *kernel_symbols_find(struct kernel_symbols *kernel, uint64_t address);
/* The start of the kernel's code. Addresses are given relative to it, which hides its place. */
uint64_t kernel_symbols_base(struct kernel_symbols *kernel);
/* How many of the innermost frames of STACK, taken in a tracepoint, are the profiler's own. */
size_t kernel_count_own_frames(struct kernel_symbols *kernel, const struct callchain *stack);
