#include "daemon/server/loop/notify.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"

#include <systemd/sd-daemon.h>

#define PINGS_PER_WATCHDOG_PERIOD 4
/* Messages that may wait for systemd. The status line, which clients can change, takes only one. */
#define WAITING_MAX 16

struct notice {
    struct notifier *notifier;
    char *text;
};

static void update_status(struct notifier *notifier);

static void send_now(void *data)
{
    sd_notify(false, ((const struct notice *)data)->text);
}

static void finish_sending(void *data, bool is_abandoned)
{
    struct notice *notice = data;
    notice->notifier->n_waiting--;
    update_status(notice->notifier);
    free(notice->text);
    free(notice);
}

static void send_message(struct notifier *notifier, const char *message)
{
    static const struct errand_kind sending = {send_now, finish_sending};
    if (!notifier->errands || notifier->n_waiting >= WAITING_MAX)
        return;
    notifier->n_waiting++;
    errand_begin(notifier->errands, &sending, geteuid(),
                 XNEW(struct notice, notifier, xstrdup(message)));
}

static void on_watchdog(evutil_socket_t fd, short events, void *user)
{
    struct notifier *notifier = user;
    send_message(notifier, "WATCHDOG=1");
}

void notify_start(struct notifier *notifier, struct event_base *loop, struct errands *sender)
{
    notifier->errands = getenv("NOTIFY_SOCKET") ? sender : NULL;
    uint64_t microseconds = 0;
    if (sd_watchdog_enabled(false, &microseconds) <= 0)
        return;
    struct timeval period =
        duration_to_timeval(microseconds * MICROSECOND / PINGS_PER_WATCHDOG_PERIOD);
    notifier->watchdog = event_new(loop, -1, EV_PERSIST, on_watchdog, notifier);
    event_add(notifier->watchdog, &period);
}

void notify_reloading(struct notifier *notifier)
{
    send_message(notifier, "RELOADING=1");
}

static void send_status(struct notifier *notifier)
{
    AUTO_BUFFER struct buffer status = {0};
    if (notifier->n_sessions == 0)
        buffer_append_string(&status, "Idle");
    else
        buffer_printf(&status, "%zu of %zu sessions running", notifier->n_running,
                      notifier->n_sessions);
    if (notifier->standing_problem) {
        buffer_append_string(&status, "; the old configuration stays: ");
        text_append_printable(&status, notifier->standing_problem);
    }
    if (text_equal(notifier->last_status, buffer_string(&status)))
        return;
    free(notifier->last_status);
    notifier->last_status = xstrdup(buffer_string(&status));
    AUTO_FREE char *message = xasprintf("STATUS=%s", notifier->last_status);
    send_message(notifier, message);
}

void notify_ready(struct notifier *notifier, const char *problem)
{
    free(notifier->standing_problem);
    notifier->standing_problem = problem ? xstrdup(problem) : NULL;
    send_status(notifier);
    send_message(notifier, "READY=1");
}

static void update_status(struct notifier *notifier)
{
    if (notifier->errands && notifier->n_waiting == 0)
        send_status(notifier);
}

void notify_sessions(struct notifier *notifier, size_t n_sessions, size_t n_running)
{
    notifier->n_sessions = n_sessions;
    notifier->n_running = n_running;
    update_status(notifier);
}

void notify_stopping(struct notifier *notifier)
{
    send_message(notifier, "STOPPING=1");
}

void notify_done(struct notifier *notifier)
{
    notifier->errands = NULL;
    if (notifier->watchdog)
        event_free(TAKE(notifier->watchdog));
    free(TAKE(notifier->last_status));
    free(TAKE(notifier->standing_problem));
}
