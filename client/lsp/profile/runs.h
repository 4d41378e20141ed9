/* The sessions that the editor starts, one at a time, and what it is told about them. */
#pragma once

#include "client/lsp/profile/display.h"
#include "client/lsp/profile/recorder.h"

struct runs {
    struct display *display;
    struct recorder recorder; /* the latest; its link is -1 once it has ended */
    enum recorder_stage stage;
    struct error refusal; /* why the latest never started; its kind is ERROR_NONE if it did */

    /* Private. */
    char *path;       /* of the latest's recording */
    int memory;       /* that file, unless the order named one */
    int shown_memory; /* the same of the latest that did start */
    struct task task;
    bool has_failed;
    uint64_t started_at;
    uint64_t stopped_at; /* when that was first asked for, or 0 */
};

void runs_init(struct runs *runs, struct display *display);
/* Fails if a session is under way. */
int runs_require_rest(const struct runs *runs, struct error *error);
/* An earlier command that has outlived its session is sent SIGTERM. */
int runs_start(struct runs *runs, const struct order *order, struct error *error);
/* Ends the session, and sends SIGTERM to the command. If that was asked for some seconds ago, the
 * session's last records are given up. Returns false if nothing runs. */
bool runs_stop(struct runs *runs);
/* The same at once. */
void runs_abandon(struct runs *runs);
void runs_tick(struct runs *runs);
void runs_done(struct runs *runs);
