/* The session that `serve` follows: which daemon has it, and how to get it again after a restart.
 */
#pragma once

#include "client/live/daemon.h"

/* Two seconds then have 200 samples of a busy thread, which give a share to within a few points. */
#define SERVE_FREQUENCY 99

struct watched_pid {
    pid_t pid;
    int pidfd;
};

/* It starts zeroed. */
struct source {
    const char *socket;  /* null for a private daemon */
    json_object *config; /* of a session of our own; else null */
    char *session;       /* what the daemon is asked for; null while our own is not made */
    char *name;          /* another's, if it was given by its id and has one */
    bool is_by_id;
    struct watched_pid *pids; /* of our own session's target */
    size_t n_pids;
};

/* From --session, or from TARGET and the options of sampling. The choice of daemon is final. */
int source_init(struct source *source, const struct arguments *arguments, struct error *error);
/* Connects CLIENT, and subscribes it. -EBUSY if another's session is there but does not run. */
int source_open(struct source *source, struct kperf_client *client, struct error *error);
/* Before it is opened again. Returns 1, or 0 if the target has exited. It fails if whatever would
 * be found could be something else. */
int source_renew(struct source *source, struct error *error);
void source_done(struct source *source);
