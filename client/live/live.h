/* Runs one session for a command: connects, launches or attaches, and passes on the stream until
 * the target ends, the time is up or the user interrupts. */
#pragma once

#include "client/cli/target.h"
#include "client/live/daemon.h"
#include "client/live/launch.h"
#include "proto/base/duration.h"
#include "proto/query/recording/quality.h"

#define LIVE_TICK (100 * MILLISECOND)

struct live;

/* Any hook may be null. One that fails ends the session with its error. */
struct live_hooks {
    /* The daemon can be called, and the configuration can still be changed. */
    int (*on_connected)(struct live *live, struct error *error);
    /* The session is armed and the command has started, so the output may now be overwritten. */
    int (*on_started)(struct live *live, struct error *error);
    /* Each line of the stream, definitions included; it may come before on_started. */
    int (*on_line)(struct live *live, struct span line, struct error *error);
    /* Every LIVE_TICK, on a terminal resize, and when input_fd is readable. It may call the daemon.
     */
    int (*on_tick)(struct live *live, struct error *error);
    /* A notification other than records and `session.ended`. */
    void (*on_notification)(struct live *live, const char *method, struct span params);
    /* The session has stopped and the stream is over, but the daemon can still be called. */
    int (*on_stopped)(struct live *live, struct error *error);
};

struct live {
    /* Set by the command. */
    const struct arguments *arguments;
    json_object *config; /* its target is filled in from the arguments */
    const struct live_hooks *hooks;
    void *user;
    char **environment; /* see struct launch */
    bool unsubscribed;  /* no stream is wanted, as for a flight recorder */
    bool watches_input; /* standard input also wakes on_tick */
    bool quiet;         /* notes are not printed, because a full-screen view is up */
    bool owns_stdout;   /* a program reads it, so the command's output goes to standard error */
    bool stop;          /* a hook sets this to end the session */

    /* For the hooks to read. */
    struct kperf_client *client;
    char *session;
    uint64_t started; /* clock_now() at the start; 0 before it */
    bool resized;     /* the terminal was, since the last tick */
    struct quality quality;
    struct error failure; /* the first; its kind is ERROR_NONE until then */

    /* Private. */
    struct launch launch;
    pid_t fetcher;
    uint64_t duration;
    bool ended;
    bool timed_out;
};

/* Returns the command's exit status, 0 for any other target, or an error. A command that cannot be
 * run is reported here, and gives status 126 or 127 with `started` still 0. */
int live_run(struct live *live, struct error *error);
