#include "daemon/server/session/limits.h"

#include "daemon/server/access/access.h"
#include "daemon/server/access/quota.h"

int limits_check_config(struct server *server, const struct config *config, bool restricted,
                        struct error *error)
{
    if (!restricted)
        return 0;
    return access_check_config(config, error)
               ?: quota_check_cost(&server->policy, run_cost_of(config), error);
}

int limits_check_count(struct server *server, const struct peer *creator, bool restricted,
                       struct error *error)
{
    struct quota_count count = {0};
    const struct session *each;
    TAILQ_FOREACH (each, &server->sessions, link) {
        count.total++;
        count.own += each->restricted && each->creator.user.uid == creator->user.uid;
    }
    return quota_check_session(&server->policy, restricted, count, error);
}

int limits_check_run(const struct session *session, struct error *error)
{
    struct run_cost cost = run_cost_of(session->config);
    size_t n_runs = 0;
    uint64_t memory = 0;
    const struct run *run;
    LIST_FOREACH (run, &session->server->runs, link) {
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
    return quota_check_run(&session->server->policy, cost, n_runs, memory, error);
}
