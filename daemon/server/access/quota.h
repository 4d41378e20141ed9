/* Limits on what the daemon holds in all, and for each user who is not privileged. Callers count
 * usage from the live objects at each request, so there is no account that could drift. */
#pragma once

#include "daemon/server/access/policy.h"
#include "proto/config/config.h"

/* Others cannot take this share of the daemon's connections and sessions from privileged users. */
#define QUOTA_RESERVED_DIVISOR 8

/* How many there are of something, before one is added. */
struct quota_count {
    size_t own;
    size_t total;
};

/* What a run takes from the machine. */
struct run_cost {
    uint64_t timer_hz;
    uint64_t buffer_bytes;
    uint64_t flight_bytes; /* the part of that which is in the worker */
};

struct run_cost run_cost_of(const struct config *config);

int quota_check_connection(const struct policy *policy, bool restricted, struct quota_count count,
                           struct error *error);
int quota_check_session(const struct policy *policy, bool restricted, struct quota_count count,
                        struct error *error);
/* These two are for a restricted user. The second has the new run in COST, and their other runs in
 * all three amounts. */
int quota_check_cost(const struct policy *policy, struct run_cost cost, struct error *error);
int quota_check_run(const struct policy *policy, struct run_cost cost, size_t n_runs,
                    uint64_t memory, struct error *error);
