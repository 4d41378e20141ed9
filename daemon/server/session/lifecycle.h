/* A session's state machine: it is created, started, changed, reset and destroyed. */
#pragma once

#include "daemon/server/session/session.h"

/* Takes over CONFIG, even on failure. On success it takes over CALL, and answers it now or when the
 * targets have been checked. CALL may be null for the daemon's own sessions. */
int session_new(struct server *server, struct config *config, const struct peer *creator,
                struct connection *owner, struct call *call, struct session **session,
                struct error *error);
/* Its subscribers still get the rest of the stream. */
void session_free(struct session *session);

/* On success these two take over CALL, which may be null, and answer it now or when it is done.
 * session_configure() takes over CONFIG in any case. */
int session_start(struct session *session, struct call *call, struct error *error);
int session_configure(struct session *session, struct config *config, struct call *call,
                      struct error *error);
/* Keeps FAILURE, and logs it unless it repeats the last. */
void session_note_failure(struct session *session, const struct error *failure);
/* If it has a history, sees to it that an archiver is there, and has its stream. */
void session_tend_history(struct session *session);
/* Only when it is not running. */
void session_reset(struct session *session);
