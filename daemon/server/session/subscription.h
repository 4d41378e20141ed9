/* A connection's interest in a session's stream. It lasts across runs, and outlives the session
 * until its reader has had the last record. */
#pragma once

#include "daemon/server/session/session.h"

struct stream_form {
    bool resolved;
    bool progress;
};

/* Fails if the connection is already subscribed in another form. */
int subscription_add(struct session *session, struct connection *connection,
                     struct stream_form form, struct error *error);
void subscription_remove(const struct session *session, const struct connection *connection);
/* Whether CONNECTION has yet to be sent the end of the session's stream. */
bool subscription_is_streaming(const struct session *session, const struct connection *connection);
bool subscriptions_are_streaming(struct server *server);
/* MESSAGE is the cause, and is used only if the REASON is a failure. */
void subscription_notify_end(struct connection *connection, const char *session,
                             enum end_reason reason, const char *message);

/* After any change to a run or a stream: starts and ends streams, and retries deferred calls. */
void subscriptions_settle(struct server *server);
void subscriptions_forget_session(const struct session *session);
void subscriptions_forget_connection(const struct connection *connection);
