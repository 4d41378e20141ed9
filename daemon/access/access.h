/* Who may do what. */
#pragma once

#include "daemon/session/session.h"

int access_check_peer(const struct peer *peer, struct error *error);
int access_check_session(const struct peer *peer, const struct session *session,
                         struct error *error);
