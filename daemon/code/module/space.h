/* One process's executable mappings, sorted and without overlaps. Each uses its module. */
#pragma once

#include "daemon/code/module/module.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias; /* an address in the process, less the same address in the module */
    struct module *module;
};

/* A runtime in a process. A child shares its parent's until it calls exec. */
struct attachment {
    const struct runtime *hooks;
    void *state;
    struct remote *remote; /* may be null */
    struct table *remotes; /* which holds that */
    uint32_t n_users;
};

struct address_space {
    struct mapping *mappings;
    size_t count;
    size_t capacity;
    struct attachment *attached[LANGUAGE_COUNT];
    bool writes_map; /* of its generated code, whose frames then stay beside a runtime's */
};

/* Adds MAPPING in place of whatever it overlaps. */
void space_map(struct address_space *space, const struct mapping *mapping);
const struct mapping *space_find(const struct address_space *space, uint64_t address);
void space_copy(struct address_space *empty, const struct address_space *source);
void space_done(struct address_space *space);
