/* A session: a configuration, who owns it, and its latest run. */
#pragma once

#include "daemon/server/rpc/call.h"
#include "daemon/server/session/run.h"

#define SESSIONS_MAX 64
#define SESSION_ID_SIZE 24

struct session;
/* The rest of an operation, once its targets are held. Success takes care of the operation's call.
 */
typedef int session_sequel(struct session *session, struct error *error);

struct session {
    TAILQ_ENTRY(session) link;
    char id[SESSION_ID_SIZE]; /* empty until its creation has succeeded */
    struct peer creator;
    bool restricted;          /* the creator was not privileged when they made it */
    json_object *standing;    /* its entry in the configuration file, or null */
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

TAILQ_HEAD(session_list, session);
extern struct session_list sessions;

/* Takes over CONFIG, even on failure. On success it takes over CALL, and answers it now or when the
 * targets have been checked. CALL may be null for the daemon's own sessions. */
int session_new(struct config *config, const struct peer *creator, struct connection *owner,
                struct call *call, struct session **session, struct error *error);
/* Its subscribers still get the rest of the stream. */
void session_free(struct session *session);
/* By id; else by name, among the standing sessions and then those of user UID, newest first. */
struct session *session_find(const char *key, uid_t uid);

bool session_exists(const struct session *session);
bool session_is_running(const struct session *session);
/* Its state, configuration and summary. */
json_object *session_describe(const struct session *session);

/* On success these two take over CALL, which may be null, and answer it now or when it is done.
 * session_configure() takes over CONFIG in any case. */
int session_start(struct session *session, struct call *call, struct error *error);
int session_configure(struct session *session, struct config *config, struct call *call,
                      struct error *error);
/* Keeps FAILURE, and logs it unless it repeats the last. */
void session_note_failure(struct session *session, const struct error *failure);
/* Only when it is not running. */
void session_reset(struct session *session);

/* Whether it is starting, changing or stopping, or an earlier call than CALL is yet to be retried.
 */
bool session_must_defer(const struct session *session, const struct call *call);
/* Keeps CALL, and dispatches it again after the session's next change. */
void session_defer(struct session *session, struct call *call);
/* Has each deferred call dispatched again, in order, and in a turn of its own. */
void session_retry_deferred(struct session *session);
