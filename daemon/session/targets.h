/* The processes that a configuration names, held by pidfd so that pid reuse cannot change them. */
#pragma once

#include "daemon/rpc/peer.h"
#include "proto/config/config.h"

struct held_target {
    uint32_t pid; /* in our namespace */
    int pidfd;
};

struct targets {
    struct held_target *items;
    size_t count;
};

/* The pids of TARGET are in the namespace of CREATOR. If RESTRICTED, they must be CREATOR's own. */
int targets_hold(struct targets *targets, const struct target_config *target,
                 const struct peer *creator, bool restricted, struct error *error);
/* Fails if one of them has since exited, or ceased to be CREATOR's. */
int targets_check(const struct targets *targets, const struct target_config *target,
                  const struct peer *creator, bool restricted, struct error *error);
void targets_done(struct targets *targets);
