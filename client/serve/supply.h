/* Keeps the scrapes supplied with a stream: connects, follows, and connects again. */
#pragma once

#include "client/serve/reactor.h"
#include "client/serve/source.h"
#include "client/serve/tap.h"

/* Set the first three members, and leave the rest zeroed. */
struct supply {
    struct reactor *reactor;
    struct source *source;
    struct tap tap;

    struct kperf_client *client;
    pid_t fetcher;
    enum {
        SUPPLY_FLOWING,
        SUPPLY_BROKEN,    /* it is worth trying again */
        SUPPLY_FORBIDDEN, /* it is not */
        SUPPLY_EXHAUSTED, /* the target has exited */
    } state;
    struct error trouble; /* in any state but the first */
};

/* The first connection. It fails unless there is a stream, or a session that does not run yet. */
int supply_start(struct supply *supply, struct error *error);
/* Until the reactor has a reason to stop, or the target is gone. */
int supply_run(struct supply *supply, struct error *error);
void supply_done(struct supply *supply);
