/* What the daemon tells systemd: readiness, a status line, and that its loop still turns. All of it
 * does nothing when systemd did not start the daemon. */
#pragma once

#include "daemon/server/loop/errand.h"

/* Zeroed, it says nothing. */
struct notifier {
    struct errands *errands; /* null unless systemd listens */
    struct event *watchdog;
    size_t n_sessions;
    size_t n_running;
    char *last_status;
    char *standing_problem;
    size_t n_waiting;
};

void notify_start(struct notifier *notifier, struct event_base *loop, struct errands *sender);
void notify_reloading(struct notifier *notifier);
/* PROBLEM, which may be null, stays in the status line until the next reload. */
void notify_ready(struct notifier *notifier, const char *problem);
/* Brings the status line up to date, if it has changed. */
void notify_sessions(struct notifier *notifier, size_t n_sessions, size_t n_running);
void notify_stopping(struct notifier *notifier);
void notify_done(struct notifier *notifier);
