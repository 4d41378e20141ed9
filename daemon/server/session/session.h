/* A session: a configuration, who owns it, and its latest run. */
#pragma once

#include "daemon/server/rpc/call.h"
#include "daemon/server/session/archive.h"

#define SESSION_ID_SIZE 24

struct session;
/* The rest of an operation, once its targets are held. Success takes care of the operation's call.
 */
typedef int session_sequel(struct session *session, struct error *error);

struct session {
    struct server *server;
    TAILQ_ENTRY(session) link;
    char id[SESSION_ID_SIZE]; /* empty until its creation has succeeded */
    struct peer creator;
    bool restricted;          /* the creator was not privileged when they made it */
    json_object *standing;    /* its entry in the configuration file, or null */
    struct archive *archive;  /* null unless that has a "history" */
    struct connection *owner; /* null if it is persistent */
    struct config *config;
    const char *config_text; /* the configuration's own */
    struct targets targets;
    struct run *run;      /* null until it is started, and after a reset */
    struct error failure; /* why the latest start failed, if nobody was waiting to be told */

    struct call *operation;     /* the creation, start or change that is under way; may be null */
    struct config *next_config; /* what that change is to */
    struct targets_search *search; /* while the operation waits for its targets */
    session_sequel *sequel;
    TAILQ_HEAD(call_queue, call) waiting; /* in the order that they began */
    struct turn turn;
};

/* By id; else by name, among the standing sessions and then those of user UID, newest first. */
struct session *session_find(struct server *server, const char *key, uid_t uid);

int session_check_access(const struct session *session, const struct peer *peer,
                         struct error *error);
bool session_exists(const struct session *session);
bool session_is_running(const struct session *session);
/* Its state, configuration and summary. */
json_object *session_describe(const struct session *session);

/* Whether it is starting, changing or stopping, or an earlier call than CALL is yet to be retried.
 */
bool session_must_defer(const struct session *session, const struct call *call);
/* Whether it is stopping and no more, and CALL's connection has no earlier call that waits. */
bool session_is_only_stopping(const struct session *session, const struct call *call);
/* Keeps CALL, and dispatches it again after the session's next change. */
void session_defer(struct session *session, struct call *call);
/* Has each deferred call dispatched again, in order, and in a turn of its own. */
void session_retry_deferred(struct session *session);
/* The next of those, unless the session is still changing. */
struct call *session_take_due(struct session *session);
