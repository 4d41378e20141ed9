/* Counts the sessions and runs that there are, to hold a further one to the quotas. */
#pragma once

#include "daemon/server/session/session.h"

/* Whether a session may have CONFIG, taken by itself. */
int limits_check_config(struct server *server, const struct config *config, bool restricted,
                        struct error *error);
/* Whether CREATOR may have one more session. */
int limits_check_count(struct server *server, const struct peer *creator, bool restricted,
                       struct error *error);
/* Whether a restricted SESSION may start now, beside its creator's other runs. */
int limits_check_run(const struct session *session, struct error *error);
