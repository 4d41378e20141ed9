#include "daemon/service/notify.h"

#include "daemon/daemon.h"
#include "daemon/session/session.h"
#include "proto/util/text.h"

#include <systemd/sd-daemon.h>

#define PINGS_PER_WATCHDOG_PERIOD 4

static struct event *watchdog;
static char *last_status;
static char *standing_problem;

static void on_watchdog(evutil_socket_t fd, short events, void *unused)
{
    sd_notify(false, "WATCHDOG=1");
}

void notify_start(void)
{
    uint64_t microseconds = 0;
    if (sd_watchdog_enabled(false, &microseconds) <= 0)
        return;
    struct timeval period =
        duration_to_timeval(microseconds * MICROSECOND / PINGS_PER_WATCHDOG_PERIOD);
    watchdog = event_new(daemon_loop, -1, EV_PERSIST, on_watchdog, NULL);
    event_add(watchdog, &period);
}

void notify_reloading(void)
{
    sd_notify(false, "RELOADING=1");
}

void notify_ready(const char *problem)
{
    free(standing_problem);
    standing_problem = problem ? xstrdup(problem) : NULL;
    notify_status();
    sd_notify(false, "READY=1");
}

void notify_status(void)
{
    size_t total = 0;
    size_t running = 0;
    const struct session *session;
    TAILQ_FOREACH (session, &sessions, link) {
        total++;
        running += session_is_running(session);
    }
    AUTO_BUFFER struct buffer status = {0};
    if (total == 0)
        buffer_append_string(&status, "Idle");
    else
        buffer_printf(&status, "%zu of %zu sessions running", running, total);
    if (standing_problem) {
        buffer_append_string(&status, "; the old configuration stays: ");
        text_append_printable(&status, standing_problem);
    }
    if (text_equal(last_status, buffer_string(&status)))
        return;
    free(last_status);
    last_status = xstrdup(buffer_string(&status));
    sd_notifyf(false, "STATUS=%s", last_status);
}

void notify_stopping(void)
{
    sd_notify(false, "STOPPING=1");
}

void notify_done(void)
{
    if (watchdog)
        event_free(TAKE(watchdog));
    free(TAKE(last_status));
    free(TAKE(standing_problem));
}
