#include "daemon/server/session/memory.h"

#include "daemon/server/access/policy.h"
#include "daemon/server/loop/log.h"
#include "daemon/server/server.h"
#include "daemon/server/session/relay.h"

#include <inttypes.h>
#include <sys/param.h>

/* A worker is not told of a change that is smaller than this part of what it has. */
#define GRANT_STEP_DIVISOR 16

static uint64_t less(uint64_t amount, uint64_t part)
{
    return amount - MIN(amount, part);
}

static bool share_a_limit(const struct run *one, const struct run *other)
{
    return one != other && one->restricted && other->restricted && one->uid == other->uid;
}

/* What RUN may have beside its user's other runs. */
static uint64_t left_by_others(const struct run *run)
{
    uint64_t left = run->memory.user_max;
    const struct run *other;
    LIST_FOREACH (other, &run->server->runs, link)
        if (share_a_limit(run, other))
            left = less(left, other->memory.used);
    return left;
}

static uint64_t allowance_of(const struct run *run)
{
    return MIN(run->memory.session_max, left_by_others(run));
}

static uint64_t grant_for(const struct run *run)
{
    return less(allowance_of(run) + run->cost.flight_bytes,
                helper_memory(run->capturer) + run->memory.relayed);
}

static void update_grant(struct run *run)
{
    uint64_t grant = grant_for(run);
    uint64_t change = less(grant, run->memory.granted) + less(run->memory.granted, grant);
    if (change > run->memory.granted / GRANT_STEP_DIVISOR &&
        channel_send(helper_channel(run->worker), MESSAGE_MEMORY, &grant, sizeof(grant), -1) == 0)
        run->memory.granted = grant;
}

static void end(struct run *run)
{
    bool is_alone = run->memory.used > run->memory.session_max;
    struct error error;
    error_format(&error, ERROR_LIMIT_EXCEEDED,
                 "the session was ended at %" PRIu64 " MiB of memory, because %s may have %" PRIu64
                 " MiB; record less, or have limits.%s raised in kperfd's configuration",
                 run->memory.used / MIB, is_alone ? "a session" : "a user's sessions together",
                 (is_alone ? run->memory.session_max : run->memory.user_max) / MIB,
                 is_alone ? "session_memory_bytes" : "memory_bytes");
    log_about(LOG_WARNING, run->uid, NULL, "%s", error.message);
    run->memory.used = run->memory.relayed;
    run_abort(run, &error);
}

/* The largest goes first, which may leave enough for its user's others. */
static struct run *find_largest_over(struct server *server)
{
    struct run *largest = NULL;
    struct run *run;
    LIST_FOREACH (run, &server->runs, link)
        if (run->worker && run->memory.used > allowance_of(run) &&
            (!largest || run->memory.used > largest->memory.used))
            largest = run;
    return largest;
}

void memory_measure(struct server *server)
{
    struct run *run;
    LIST_FOREACH (run, &server->runs, link)
        run->memory.relayed = 0;
    relays_count_memory(server);
    LIST_FOREACH (run, &server->runs, link) {
        uint64_t helpers = helper_memory(run->worker) + helper_memory(run->capturer);
        run->memory.used = less(helpers, run->cost.flight_bytes) + run->memory.relayed;
    }
}

static void schedule_check(struct server *server, uint64_t delay)
{
    struct timeval timeout = duration_to_timeval(delay);
    evtimer_add(server->memory_timer, &timeout);
    server->is_memory_leisurely = delay > MEMORY_CHECK_PERIOD;
}

static void on_check(evutil_socket_t fd, short events, void *user)
{
    struct server *server = user;
    memory_measure(server);
    struct run *run;
    while ((run = find_largest_over(server)))
        end(run);
    LIST_FOREACH (run, &server->runs, link)
        if (run->worker)
            update_grant(run);
    bool is_leisurely = true;
    LIST_FOREACH (run, &server->runs, link)
        is_leisurely &= run->keeps_history;
    if (!LIST_EMPTY(&server->runs))
        schedule_check(server, is_leisurely ? MEMORY_LEISURELY_PERIOD : MEMORY_CHECK_PERIOD);
}

struct run_memory memory_admit(struct server *server, uid_t uid, bool restricted,
                               struct run_cost cost)
{
    struct run coming = {server, .uid = uid, .restricted = restricted, .cost = cost};
    coming.memory.session_max = server->policy.session_memory_bytes;
    coming.memory.user_max = restricted ? server->policy.limits.memory_bytes : UINT64_MAX;
    coming.memory.granted = grant_for(&coming);
    if (!server->memory_timer)
        server->memory_timer = evtimer_new(server->loop, on_check, server);
    /* Not later, or a user who kept starting sessions would never be checked. */
    if (!evtimer_pending(server->memory_timer, NULL) || server->is_memory_leisurely)
        schedule_check(server, MEMORY_CHECK_PERIOD);
    return coming.memory;
}
