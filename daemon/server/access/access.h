/* Who may do what. docs/security.md states the rules. */
#pragma once

#include "daemon/server/rpc/peer.h"
#include "proto/config/config.h"

struct held_target;
struct session;

/* Root, the daemon's own user and the members of the policy's group may do anything. */
bool access_is_privileged(const struct peer *peer);

/* Whether this daemon can serve PEER at all. */
int access_check_peer(const struct peer *peer, struct error *error);
int access_check_session(const struct peer *peer, const struct session *session,
                         struct error *error);

/* These two are for a CREATOR who is not privileged. PID is what they call the process. */
int access_check_config(const struct config *config, struct error *error);
int access_check_process(const struct peer *creator, const struct held_target *held, uint32_t pid,
                         struct error *error);
