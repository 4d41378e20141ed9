/* Standing sessions: those that the configuration file keeps running. */
#pragma once

#include "daemon/server/server.h"
#include "proto/base/json/tree.h"

/* Set the server, and leave the rest zeroed. */
struct standing {
    struct server *server;
    struct event *retry_timer;
};

/* Makes the standing sessions match CONFIGS, which may be null. One whose configuration has not
 * changed goes on undisturbed, and keeps what its ring holds. */
void standing_apply(struct standing *standing, json_object *configs);
/* Restarts none from now on. */
void standing_done(struct standing *standing);
