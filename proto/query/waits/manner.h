/* What one stall says about itself, by its syscall, its descriptor and the functions that made it.
 * docs/stalls.md gives the rules. */
#pragma once

#include "proto/query/waits/stall.h"

enum manner {
    MANNER_CPU,    /* it was mostly runnable */
    MANNER_BUSY,   /* for a lock, a disk, a reply or room to write */
    MANNER_RESULT, /* for what another thread has been asked to do */
    MANNER_INPUT,  /* a read, which may be of a reply or of the next request */
    MANNER_SIGNAL, /* on a condition variable or a semaphore, which may be either too */
    MANNER_EVENTS, /* as an event loop waits */
    MANNER_WORK,   /* for a connection, a request, a key or an item of a queue */
    MANNER_SLEEP,
    MANNER_JOIN,    /* for a thread or a child to end */
    MANNER_NOTHING, /* a kernel thread that has no work */
};

/* STACK has all its frames, and may be null. */
enum manner manner_of(const struct stall *stall, const struct stream_stack *stack,
                      bool has_language);
