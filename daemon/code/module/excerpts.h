/* Keeps the memory that the kernel side copies once for many captures, while they can need it. */
#pragma once

#include "daemon/code/notes.h"
#include "daemon/ipc/runtimes.h"

#define EXCERPTS_BYTES_MAX (32 * MIB)

struct excerpt {
    uint64_t time;
    struct bytes parts[EXCERPT_PARTS_MAX]; /* empty if it could not be read */
};

/* It starts zeroed. */
struct excerpts {
    struct table by_key; /* oldest first */
    size_t bytes;
};

void excerpts_add(struct excerpts *excerpts, const struct raw_excerpt *raw, struct notes *notes);
/* Null if there is none. It lasts until the next is added. */
const struct excerpt *excerpts_find(const struct excerpts *excerpts, uint64_t key);
void excerpts_done(struct excerpts *excerpts);
