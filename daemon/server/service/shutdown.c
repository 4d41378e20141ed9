#include "daemon/server/service/shutdown.h"

#include "daemon/server/daemon.h"
#include "daemon/server/rpc/listener.h"
#include "daemon/server/service/notify.h"
#include "daemon/server/service/reload.h"
#include "daemon/server/service/standing.h"
#include "daemon/server/session/subscription.h"

#define POLL_PERIOD (20 * MILLISECOND)

static struct event *poll_timer;
static uint64_t deadline;

/* Returns whether all have finished. A client may have started another since the last call. */
static bool stop_runs(void)
{
    bool finished = true;
    struct run *run;
    LIST_FOREACH (run, &runs, link) {
        if (run->phase == RUN_RUNNING)
            run_stop(run);
        finished &= run->phase == RUN_FINISHED;
    }
    return finished;
}

static bool has_unsent_output(void)
{
    const struct connection *connection;
    LIST_FOREACH (connection, &connections, link)
        if (evbuffer_get_length(connection->output) > 0)
            return true;
    return subscriptions_are_streaming();
}

static void on_poll(evutil_socket_t fd, short events, void *unused)
{
    if ((stop_runs() && !has_unsent_output()) || clock_now() >= deadline)
        event_base_loopbreak(daemon_loop);
}

void shutdown_begin(void)
{
    if (poll_timer) {
        event_base_loopbreak(daemon_loop);
        return;
    }
    notify_stopping();
    listener_stop();
    reload_stop();
    standing_done();
    deadline = clock_now() + SHUTDOWN_DEADLINE;
    struct timeval period = duration_to_timeval(POLL_PERIOD);
    poll_timer = event_new(daemon_loop, -1, EV_PERSIST, on_poll, NULL);
    event_add(poll_timer, &period);
    on_poll(-1, 0, NULL);
}

void shutdown_done(void)
{
    if (poll_timer)
        event_free(TAKE(poll_timer));
}
