/* What the observers share. An observer keeps its own view of the stream, to answer requests. */
#pragma once

#include "daemon/worker/handoff/handoff.h"
#include "daemon/worker/publish/output.h"
#include "daemon/worker/publish/recent.h"
#include "proto/config/config.h"

struct publisher {
    const struct config *config; /* the one that the run started with */
    struct handoff *handoff;
    struct namer *namer;
    struct outputs outputs;
    struct dictionary *dictionary; /* the one that new records go to */
    struct module_queue retired;   /* until their last names have been read */
    struct recent recent;
};

/* Any hook may be null. Each gets the observer's own state, of SIZE bytes, which starts zeroed but
 * for its first member, a pointer to the publisher. With no SIZE it gets the publisher itself. */
struct observer {
    size_t size;
    /* ENTRY lasts for the call; take a reference to keep its dictionary. */
    void (*on_entry)(void *state, const struct entry *entry);
    /* The stream's time has moved on without an entry. */
    void (*on_progress)(void *state);
    /* After each batch, which comes with each look at the ring. */
    void (*on_tick)(void *state);
    /* There are no more entries, and the summaries are about to be written. */
    void (*on_finish)(void *state);
    /* Takes a request of its kind, with the TEXT that came with it, and the care of OUTPUT. */
    enum output_kind serves;
    void (*on_request)(void *state, const char *text, struct output *output);
};
