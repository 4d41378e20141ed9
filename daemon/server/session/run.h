/* One run of a session: its capturer and its worker, from start until the last reader is done.
 * The worker outlives the capture, because it holds the queues and answers queries. */
#pragma once

#include "daemon/server/access/quota.h"
#include "daemon/server/server.h"
#include "daemon/server/session/helper.h"
#include "daemon/server/session/targets.h"
#include "daemon/server/session/unit.h"

#include <sys/queue.h>

/* A helper that takes longer than this to start, change or stop is killed. */
#define RUN_DEADLINE (120 * SECOND)

enum run_phase {
    RUN_STARTING,
    RUN_RUNNING,
    RUN_CONFIGURING,
    RUN_STOPPING,
    RUN_FINISHED,
};

/* Called after each change of phase. OUTCOME is set when a start or a change is over, with kind
 * ERROR_NONE if it worked. */
struct run;
typedef void run_callback(struct run *run, const struct error *outcome);

/* The limits are those at the run's start, so that a reload ends nothing. */
struct run_memory {
    uint64_t used;    /* in all, less the flight recorder's share of buffer_bytes */
    uint64_t relayed; /* the part of that which is in the daemon */
    uint64_t session_max;
    uint64_t user_max;
    uint64_t granted; /* what the worker was last told */
};

struct run {
    struct server *server;
    LIST_ENTRY(run) link;
    uint64_t serial;
    size_t n_references;
    uid_t uid; /* the creator's */
    bool restricted;
    bool keeps_history;
    struct run_cost cost;
    struct run_memory memory;
    enum run_phase phase;
    enum end_reason reason;
    struct error failure; /* the cause, if it failed or its worker was lost afterwards */
    struct tally tally;
    struct helper *capturer;
    struct helper *worker;
    pid_t creator_pid;
    char *unit; /* the target, if it is one of these */
    char *cgroup;
    struct unit_lookup *lookup; /* while the start waits for systemd */
    struct event *deadline;
    bool capturer_ready;
    bool worker_ready;
    run_callback *callback;
    void *user; /* the owner may clear it */
};

struct run_request {
    const struct config *config;
    const char *config_text;
    const struct targets *targets;
    const struct peer *creator;
    bool restricted;
    struct run_memory memory;
    run_callback *callback;
    void *user;
};

int run_new(struct server *server, const struct run_request *request, struct run **run,
            struct error *error);
struct run *run_ref(struct run *run);
void run_unref(struct run *run);

int run_configure(struct run *run, const struct config *config, struct error *error);
void run_stop(struct run *run);
/* Kills its worker, and ends it as failed unless it has finished. That may free it. */
void run_abort(struct run *run, const struct error *cause);
/* Asks the worker for an output, and returns the socket to read it from. */
int run_open_output(struct run *run, enum output_kind kind, bool resolved, const char *text,
                    struct error *error);

const char *end_reason_name(enum end_reason reason);
