/* An unwound stack that has no names yet. */
#pragma once

#include "daemon/code/module/module.h"
#include "proto/wire/model.h"

/* The address is the module's own, as in its symbol table. A caller's address is one less than its
 * return address, which puts it inside the call. */
struct location {
    struct module *module;
    uint64_t address;
};

/* In the address of a process's generated code: its runtime has accounted for this frame. */
#define ADDRESS_IS_MACHINERY (UINT64_C(1) << 63)

struct callchain {
    uint16_t flags;
    uint16_t end;
    uint16_t n_locations; /* with those of the async chain, which come last */
    uint16_t n_async;
    struct location locations[]; /* leaf first */
};

static inline size_t callchain_size(size_t n_locations)
{
    return sizeof(struct callchain) + n_locations * sizeof(struct location);
}

/* A copy of CHAIN, which may be null, that keeps its modules in use until it is freed. */
struct callchain *callchain_keep(const struct callchain *chain);
void callchain_free(struct callchain *chain);
