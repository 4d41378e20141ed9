#include "daemon/server/service/shutdown.h"

#include "daemon/server/loop/notify.h"
#include "daemon/server/session/subscription.h"

#define POLL_PERIOD (20 * MILLISECOND)

/* Returns whether all have finished. A client may have started another since the last call. */
static bool stop_runs(struct shutdown *shutdown)
{
    bool finished = true;
    struct run *run;
    LIST_FOREACH (run, &shutdown->server->runs, link) {
        if (run->phase == RUN_RUNNING)
            run_stop(run);
        finished &= run->phase == RUN_FINISHED;
    }
    return finished;
}

static bool has_unsent_output(struct shutdown *shutdown)
{
    const struct connection *connection;
    LIST_FOREACH (connection, &shutdown->server->connections, link)
        if (evbuffer_get_length(connection->output) > 0)
            return true;
    return subscriptions_are_streaming(shutdown->server);
}

static void on_poll(evutil_socket_t fd, short events, void *user)
{
    struct shutdown *shutdown = user;
    if ((stop_runs(shutdown) && !has_unsent_output(shutdown)) || clock_now() >= shutdown->deadline)
        event_base_loopbreak(shutdown->server->loop);
}

void shutdown_begin(struct shutdown *shutdown)
{
    if (shutdown->poll_timer) {
        event_base_loopbreak(shutdown->server->loop);
        return;
    }
    notify_stopping(&shutdown->server->notifier);
    shutdown->deadline = clock_now() + SHUTDOWN_DEADLINE;
    struct timeval period = duration_to_timeval(POLL_PERIOD);
    shutdown->poll_timer = event_new(shutdown->server->loop, -1, EV_PERSIST, on_poll, shutdown);
    event_add(shutdown->poll_timer, &period);
    on_poll(-1, 0, shutdown);
}

void shutdown_done(struct shutdown *shutdown)
{
    if (shutdown->poll_timer)
        event_free(TAKE(shutdown->poll_timer));
}
