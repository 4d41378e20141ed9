/* The processes that a configuration names, held by pidfd so that pid reuse cannot change them. */
#pragma once

#include "daemon/server/access/peer.h"
#include "daemon/server/loop/turn.h"
#include "daemon/server/server.h"
#include "proto/config/config.h"

struct held_target {
    uint32_t pid; /* in our namespace */
    int pidfd;
};

struct targets {
    struct held_target *items;
    size_t count;
};

void targets_done(struct targets *targets);

struct targets_request {
    const struct target_config *target; /* its pids are in the namespace of the creator */
    const struct peer *creator;
    bool restricted;            /* they must be the creator's own */
    const struct targets *held; /* if set, these are only checked again */
};

/* Whether the answer is only in /proc, which may be large or block, so that it takes a search. */
bool targets_need_search(const struct targets_request *request);
/* Fails if one of them does not exist, has exited, or is not the creator's. */
int targets_hold(struct targets *targets, const struct targets_request *request,
                 struct error *error);

/* The same as an errand. It requests TURN when it is over, or has taken TARGETS_DEADLINE. */
#define TARGETS_DEADLINE (30 * SECOND)
struct targets_search *targets_search_new(struct server *server,
                                          const struct targets_request *request, struct turn *turn);
bool targets_search_is_over(const struct targets_search *search);
int targets_search_take(struct targets_search *search, struct targets *targets,
                        struct error *error);
void targets_search_free(struct targets_search *search);
