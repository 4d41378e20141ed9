/* A clean stop: every session is stopped, and its subscribers get the end of its stream. */
#pragma once

#include "daemon/server/server.h"
#include "proto/base/duration.h"

/* A reader that takes longer than this loses the rest. */
#define SHUTDOWN_DEADLINE (10 * SECOND)

/* Set the server, and leave the rest zeroed. */
struct shutdown {
    struct server *server;
    struct event *poll_timer;
    uint64_t deadline;
};

/* Breaks the loop once everything has been sent, or at once if called again. */
void shutdown_begin(struct shutdown *shutdown);
void shutdown_done(struct shutdown *shutdown);
