/* Who may do what. docs/security.md states the rules. */
#pragma once

#include "daemon/server/access/peer.h"
#include "daemon/server/access/policy.h"
#include "proto/config/config.h"

/* Root, the daemon's own user and the members of the policy's group may do anything. */
bool access_is_privileged(const struct policy *policy, const struct peer *peer);

/* Whether this daemon can serve PEER at all. */
int access_check_peer(const struct policy *policy, const struct peer *peer,
                      enum backend_kind backend, struct error *error);
/* For the session ID of CREATOR, who if RESTRICTED was not privileged when they made it. */
int access_check_session(const struct policy *policy, const struct peer *peer,
                         const struct identity *creator, bool restricted, const char *id,
                         struct error *error);

/* These two are for a CREATOR who is not privileged. PID is what they call the process that we call
 * OURS. */
int access_check_config(const struct config *config, struct error *error);
int access_check_process(const struct peer *creator, pid_t ours, int pidfd, uint32_t pid,
                         struct error *error);
