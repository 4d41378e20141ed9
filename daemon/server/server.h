/* kperfd: one event loop that never blocks. It checks who asks, holds each session's
 * configuration, and relays the streams. Work for clients is done in turns (loop/turn.h), and what
 * may block is an errand (loop/errand.h). Everything hangs on this structure. */
#pragma once

#include "daemon/ipc/messages.h"
#include "daemon/server/access/policy.h"
#include "daemon/server/loop/errand.h"
#include "daemon/server/loop/notify.h"
#include "daemon/server/loop/turn.h"

struct server {
    struct event_base *loop;
    struct errands *errands;
    struct turns turns;
    struct notifier notifier;
    enum backend_kind backend;
    const char *state_folder; /* null if there is none */
    struct policy policy;     /* the one in force */

    LIST_HEAD(, connection) connections;
    TAILQ_HEAD(, session) sessions;
    LIST_HEAD(, run) runs;
    LIST_HEAD(, helper) dismissed;
    LIST_HEAD(, relay) relays;
    LIST_HEAD(, subscription) subscriptions;
    LIST_HEAD(, query) queries;
    size_t n_dismissed_archives;
    uint64_t last_call; /* these three number them */
    uint64_t last_run;
    uint64_t last_session;
    struct event *memory_timer; /* pending while there are runs */
    bool is_memory_leisurely;
    uint64_t refusals_quiet_until;
    char *schema; /* as one line, once it has been asked for */
};

/* With ANY_FILE the loop can also watch a plain file, as standard input may be. */
int server_init(struct server *server, enum backend_kind backend, bool any_file,
                struct error *error);
/* Its lists must be empty. */
void server_done(struct server *server);
