/* Limits on what the daemon holds in all, and for each user who is not privileged. Usage is counted
 * from the live objects at each request, so there is no account that could drift. */
#pragma once

#include "daemon/server/session/session.h"

/* Others cannot take this share of the daemon's connections and sessions from privileged users. */
#define QUOTA_RESERVED_DIVISOR 8

/* Only the connections that HANDLER serves are counted. */
int quota_check_connection(const struct peer *peer, const struct connection_handler *handler,
                           struct error *error);
int quota_check_session(const struct peer *creator, bool restricted, struct error *error);
/* Whether a restricted session could ever run with CONFIG. */
int quota_check_config(const struct config *config, struct error *error);
/* Whether SESSION may start now, beside its creator's other runs. */
int quota_check_run(const struct session *session, struct error *error);
