#include "daemon/server/service/notify.h"

#include "daemon/server/daemon.h"
#include "daemon/server/loop/errand.h"
#include "daemon/server/session/session.h"
#include "proto/base/text.h"

#include <systemd/sd-daemon.h>

#define PINGS_PER_WATCHDOG_PERIOD 4
/* Messages that may wait for systemd. The status line, which clients can change, takes only one. */
#define WAITING_MAX 16

static struct event *watchdog;
static char *last_status;
static char *standing_problem;
static bool is_active;
static size_t n_waiting;

static void send_now(void *message)
{
    sd_notify(false, message);
}

static void finish_sending(void *message, bool is_abandoned)
{
    free(message);
    n_waiting--;
    notify_status();
}

static void send_message(const char *message)
{
    static const struct errand_kind sending = {send_now, finish_sending};
    if (!is_active || n_waiting >= WAITING_MAX)
        return;
    n_waiting++;
    errand_begin(&sending, geteuid(), xstrdup(message));
}

static void on_watchdog(evutil_socket_t fd, short events, void *unused)
{
    send_message("WATCHDOG=1");
}

void notify_start(void)
{
    is_active = getenv("NOTIFY_SOCKET") != NULL;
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
    send_message("RELOADING=1");
}

static void send_status(void)
{
    size_t total = 0;
    size_t running = 0;
    const struct session *session;
    TAILQ_FOREACH (session, &sessions, link) {
        total += session_exists(session);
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
    AUTO_FREE char *message = xasprintf("STATUS=%s", last_status);
    send_message(message);
}

void notify_ready(const char *problem)
{
    free(standing_problem);
    standing_problem = problem ? xstrdup(problem) : NULL;
    send_status();
    send_message("READY=1");
}

void notify_status(void)
{
    if (is_active && n_waiting == 0)
        send_status();
}

void notify_stopping(void)
{
    send_message("STOPPING=1");
}

void notify_done(void)
{
    is_active = false;
    if (watchdog)
        event_free(TAKE(watchdog));
    free(TAKE(last_status));
    free(TAKE(standing_problem));
}
