/* Walks a captured stack, choosing the method frame by frame. */
#pragma once

#include "daemon/code/module/capture.h"
#include "daemon/code/module/space.h"
#include "daemon/code/unwind/rules.h"

/* Runtimes may add as many frames again as the walk found. */
#define WALK_LOCATIONS_MAX (2 * (size_t)USER_DEPTH_MAX)

/* One stack, as runtimes get it to splice. */
struct walk {
    const struct address_space *space;
    const struct capture *capture;
    struct callchain *chain;                 /* with room for WALK_LOCATIONS_MAX */
    uint64_t stack_pointers[USER_DEPTH_MAX]; /* of each frame that the walk found */
    struct notes *notes;
};

struct unwinder {
    struct modules *modules;
    struct walk walk;
    struct rules rules;
};

struct unwinder *unwinder_new(struct modules *modules, struct notes *notes);
/* The result lasts until the next call, or the next change to SPACE. */
const struct callchain *unwind(struct unwinder *unwinder, const struct address_space *space,
                               const struct capture *capture);
