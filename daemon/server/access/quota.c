#include "daemon/server/access/quota.h"

#include "daemon/server/access/access.h"
#include "daemon/server/access/policy.h"

#include <inttypes.h>

/* A run's worker lives on for a slow reader after the session has gone or been restarted. */
#define RUNS_PER_SESSION 2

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

int quota_check_connection(const struct peer *peer, const struct connection_handler *handler,
                           struct error *error)
{
    size_t total = 0;
    size_t own = 0;
    const struct connection *connection;
    LIST_FOREACH (connection, &connections, link) {
        total += connection->handler == handler;
        own += connection->handler == handler && connection->peer.user.uid == peer->user.uid;
    }
    bool restricted = !access_is_privileged(peer);
    if (restricted &&
        check_user(own + 1, policy.limits.connections, "connections", "close one", error) < 0)
        return error_code(error);
    return check_total(total, CONNECTIONS_MAX, restricted, "connections", error);
}

int quota_check_session(const struct peer *creator, bool restricted, struct error *error)
{
    size_t total = 0;
    size_t own = 0;
    const struct session *session;
    TAILQ_FOREACH (session, &sessions, link) {
        total++;
        own += session->restricted && session->creator.user.uid == creator->user.uid;
    }
    if (restricted && check_user(own + 1, policy.limits.sessions, "sessions",
                                 "remove one with `kperfctl stop --destroy`", error) < 0)
        return error_code(error);
    return check_total(total, SESSIONS_MAX, restricted, "sessions", error);
}

static int check_cost(struct run_cost cost, struct error *error)
{
    return check_user(cost.timer_hz, policy.limits.timer_hz, "timer_hz",
                      "sample less often or stop another session", error)
               ?: check_user(cost.buffer_bytes, policy.limits.buffer_bytes, "buffer_bytes",
                             "ask for less or destroy another session", error);
}

int quota_check_config(const struct config *config, struct error *error)
{
    return check_cost(run_cost_of(config), error);
}

int quota_check_run(const struct session *session, struct error *error)
{
    struct run_cost cost = run_cost_of(session->config);
    size_t n_runs = 0;
    uint64_t memory = SESSION_MEMORY_MIN;
    const struct run *run;
    LIST_FOREACH (run, &runs, link) {
        bool is_replaced = run == session->run && run->n_references == 1;
        if (!run->restricted || run->uid != session->creator.user.uid || is_replaced)
            continue;
        memory += run->memory.used;
        if (!run->worker)
            continue;
        n_runs++;
        cost.buffer_bytes += run->cost.buffer_bytes;
        if (run->phase != RUN_FINISHED)
            cost.timer_hz += run->cost.timer_hz;
    }
    if (n_runs >= RUNS_PER_SESSION * policy.limits.sessions)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "%zu of your streams are still unread; read them or unsubscribe", n_runs);
    return check_cost(cost, error)
               ?: check_user(memory, policy.limits.memory_bytes, "memory_bytes",
                             "destroy another session", error);
}
