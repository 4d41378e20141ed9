/* What the daemon tells systemd: readiness, a status line, and that its loop still turns. All of it
 * does nothing when systemd did not start the daemon. */
#pragma once

void notify_start(void);
void notify_reloading(void);
/* PROBLEM, which may be null, stays in the status line until the next reload. */
void notify_ready(const char *problem);
/* Brings the status line up to date, if it has changed. */
void notify_status(void);
void notify_stopping(void);
void notify_done(void);
