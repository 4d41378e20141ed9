/* Walks a captured stack, choosing the method frame by frame. */
#pragma once

#include "daemon/code/unwind/rules.h"
#include "daemon/code/unwind/walk.h"

struct unwinder {
    struct walk walk;
    struct rules rules;
};

struct unwinder *unwinder_new(struct modules *modules, struct notes *notes);
/* The result lasts until the next call, or the next change to SPACE. */
const struct callchain *unwind(struct unwinder *unwinder, const struct address_space *space,
                               const struct capture *capture);
