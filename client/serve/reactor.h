/* The event loop of `serve`. Whoever waits for the daemon turns it, so requests are answered even
 * while a call hangs. */
#pragma once

#include "client/live/launch.h"

#include <event2/event.h>

#define REACTOR_FOR_EVER UINT64_MAX

/* It starts zeroed. */
struct reactor {
    struct event_base *base;
    struct event *signals;
    struct launch *command; /* its exit is a reason to stop; may be null */
    uint64_t deadline;      /* so is this, unless it is 0 */
    uint64_t stopped_at;    /* when there first was a reason, or 0 */
    bool has_timed_out;
};

int reactor_init(struct reactor *reactor, struct error *error);
/* Handles what happens next, within TIMEOUT. Returns whether FD, which may be -1, is readable. */
bool reactor_turn(struct reactor *reactor, int fd, uint64_t timeout);
void reactor_done(struct reactor *reactor);
