/* Gives a location its function, source line and inlined calls. A module is read when its first
 * location turns up, and its DWARF is let go when none has for a while. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/code/name/kernel.h"
#include "proto/base/duration.h"
#include "proto/query/stream/decoder.h"

#include <pthread.h>

#define NAMES_IDLE_TIME (30 * SECOND)
/* For a perf map, when all of them together near their limit. */
#define NAMES_CROWDED_IDLE_TIME (2 * SECOND)

/* FRAME and its strings last only for the call, and its module is not set. */
typedef void frame_consumer(const struct stream_frame *frame, void *user);

struct namer {
    struct naming naming;
    struct kernel_symbols kernel;
    bool hides_kernel; /* frames in it get no address */
    LIST_HEAD(, module_names) all_names;
    uint64_t paused_until; /* debug information is not read before then */
    /* May be null. Whoever calls the namer holds it, and the namer lets go of it for whatever may
     * be slow, but not while a frame_consumer runs. */
    pthread_mutex_t *callers_lock;
    int offered_fetcher; /* or -1 */
};

/* LOOKUPS is the channel to the capturer. */
struct namer *namer_new(const struct runtime *const *runtimes, int lookups, bool hides_kernel);

/* As fetch_attach(). Only this may be called while another thread is inside the namer. */
void namer_attach_fetcher(struct namer *namer, int socket);

/* Calls CONSUME at least once: for each inlined call, innermost first, then the real function. */
void namer_name(struct namer *namer, struct location location, frame_consumer *consume, void *user);
/* Appends "function", or with WITH_OFFSET "function+0x1c". */
void namer_append_symbol(struct namer *namer, struct location location, bool with_offset,
                         struct buffer *out);
/* See kernel_count_own_frames(). */
size_t namer_count_own_frames(struct namer *namer, const struct callchain *stack);
/* Whether FUNCTION only stands in for a name in MODULE, as "libfoo.so+0x1130" does. */
bool namer_is_placeholder(const struct module *module, const char *function);
/* Null if it has none. It lasts until the module is forgotten. */
const char *namer_build_id(struct namer *namer, struct module *module);

/* Takes in the names that have come late, and returns whether any module now has news. With LAST
 * it looks once more for all of them. */
bool namer_update(struct namer *namer, bool last);
/* The same for one module, which will not be used again. */
bool namer_conclude(struct namer *namer, struct module *module);
/* Whether its names changed in the latest update. */
bool namer_has_news(const struct module *module);
void namer_forget(struct module *module);
