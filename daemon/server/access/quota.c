#include "daemon/server/access/quota.h"

#include <inttypes.h>

/* A run's worker lives on for a slow reader after the session has gone or been restarted. */
#define RUNS_PER_SESSION 2
/* At worst: the kernel's, the flight recorder's, four saves set aside and two being sent. */
#define BUFFERS_WITH_RING 8

static int check_total(size_t count, size_t max, bool restricted, const char *what,
                       struct error *error)
{
    size_t available = restricted ? max - max / QUOTA_RESERVED_DIVISOR : max;
    if (count < available)
        return 0;
    return error_set(error, ERROR_LIMIT_EXCEEDED,
                     "the daemon has its limit of %zu %s; try again when some have ended",
                     available, what);
}

static int check_user(uint64_t wanted, uint64_t limit, const char *key, const char *fix,
                      struct error *error)
{
    if (wanted <= limit)
        return 0;
    return error_set(error, ERROR_LIMIT_EXCEEDED,
                     "that would bring your %s to %" PRIu64 ", and each user may have %" PRIu64
                     "; %s, or have limits.%s raised in kperfd's configuration",
                     key, wanted, limit, fix, key);
}

struct run_cost run_cost_of(const struct config *config)
{
    uint64_t n_buffers = config->ring.enabled ? BUFFERS_WITH_RING : 1;
    struct run_cost cost = {.buffer_bytes = n_buffers * config->buffer_bytes,
                            .flight_bytes = (n_buffers - 1) * config->buffer_bytes};
    ARRAY_FOREACH (timer, config->sampling.timers, config->sampling.n_timers)
        if (timer->action != 0)
            cost.timer_hz += (SECOND + timer->period / 2) / timer->period;
    return cost;
}

int quota_check_connection(const struct policy *policy, bool restricted, struct quota_count count,
                           struct error *error)
{
    if (restricted && check_user(count.own + 1, policy->limits.connections, "connections",
                                 "close one", error) < 0)
        return error_code(error);
    return check_total(count.total, CONNECTIONS_MAX, restricted, "connections", error);
}

int quota_check_session(const struct policy *policy, bool restricted, struct quota_count count,
                        struct error *error)
{
    if (restricted && check_user(count.own + 1, policy->limits.sessions, "sessions",
                                 "remove one with `kperfctl stop --destroy`", error) < 0)
        return error_code(error);
    return check_total(count.total, SESSIONS_MAX, restricted, "sessions", error);
}

int quota_check_cost(const struct policy *policy, struct run_cost cost, struct error *error)
{
    return check_user(cost.timer_hz, policy->limits.timer_hz, "timer_hz",
                      "sample less often or stop another session", error)
               ?: check_user(cost.buffer_bytes, policy->limits.buffer_bytes, "buffer_bytes",
                             "ask for less or destroy another session", error);
}

int quota_check_run(const struct policy *policy, struct run_cost cost, size_t n_runs,
                    uint64_t memory, struct error *error)
{
    if (n_runs >= RUNS_PER_SESSION * policy->limits.sessions)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "%zu of your streams are still unread; read them or unsubscribe", n_runs);
    return quota_check_cost(policy, cost, error)
               ?: check_user(memory + SESSION_MEMORY_MIN, policy->limits.memory_bytes,
                             "memory_bytes", "destroy another session", error);
}
