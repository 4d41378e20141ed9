/* Follows a function's code, to find where its instructions begin and where it is left. A probe
 * anywhere else would corrupt the program, so what cannot be followed with certainty is an error.
 */
#pragma once

#include "daemon/code/elf/fde.h"
#include "daemon/code/elf/sections.h"
#include "daemon/code/elf/symbols.h"
#include "proto/base/error.h"
#include "proto/base/table.h"

/* Of a function with its cold parts and the functions that it ends by jumping to. */
#define FLOW_BYTES_MAX (16 * MIB)

struct code_file {
    Elf *elf;
    const struct fde_index *functions;
    const struct symbols *symbols;
};

struct addresses {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

/* Zero all but the first three members. */
struct flow {
    const struct code_file *file;
    uint64_t function;
    bool stays; /* within the first piece of code that it is given */

    struct addresses returns;   /* each `ret` */
    struct addresses restarts;  /* each jump of its own to its first instruction */
    struct addresses comebacks; /* the instruction after each call of the function */
    struct addresses taken;     /* what its instructions refer to, other than by a call or a jump */
    bool escapes;               /* it may end by jumping to code that is not known yet */

    struct table pieces;
    size_t n_bytes;
};

/* Follows all the code that ADDRESS leads to. It may be called again for another. */
int flow_follow(struct flow *flow, uint64_t address, struct error *error);
void flow_done(struct flow *flow);

/* Where the function that holds ADDRESS starts, or 0. */
uint64_t flow_function_at(const struct code_file *file, uint64_t address);
/* The first instruction from ADDRESS on that the kernel can probe without changing what it does,
 * and that sees the same arguments and result; 0 if there is none. FLOW has followed ADDRESS. */
uint64_t flow_safe_place(const struct flow *flow, uint64_t address);
/* Whether ADDRESS itself is such an instruction. */
bool flow_is_safe(const struct code_file *file, uint64_t address);
