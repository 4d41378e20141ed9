/* What all the parts of naming share. It belongs to one thread. */
#pragma once

#include "daemon/code/module/runtime.h"
#include "daemon/code/name/fetch.h"
#include "daemon/ipc/channel.h"
#include "daemon/ipc/lookup.h"

struct naming {
    const struct runtime *const *runtimes;
    int lookups; /* the channel to whoever may open files */
    struct notes notes;
    struct fetcher fetcher;
    size_t inflated_bytes; /* these two have a limit for all modules together */
    size_t jit_bytes;
    struct message answer;
};

/* NAMING starts zeroed. */
void naming_init(struct naming *naming, const struct runtime *const *runtimes, int lookups);
/* Waits for the answer, which lasts until the next call. NAME may be null. The caller closes *FD,
 * which is -1 unless a file came. */
const struct lookup_result *naming_ask(struct naming *naming, enum lookup_place place,
                                       uint64_t subject, const char *name, bool in_host, int *fd);
