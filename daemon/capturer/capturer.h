/* The capturer: the privileged, killable process of one session. It opens what the worker may not,
 * and parses nothing that a target supplies.
 *
 * One process serves one run of one session and then exits, so its modules keep their state in
 * file-level variables and leave the final clean-up to the kernel. */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/ipc/raw.h"
#include "proto/config/config.h"

#include <event2/event.h>

struct held_process {
    pid_t pid;
    int pidfd;
};

struct held_processes {
    struct held_process *items;
    size_t count;
    size_t capacity;
};

struct capturer {
    struct event_base *loop;
    struct setup setup;
    struct config *config;
    const struct backend *backend;
    struct error no_bpf;            /* why the backend is the plain one */
    struct held_processes targets;  /* the configuration's pids, in order */
    struct held_processes excluded; /* the profiler's own processes, and its client */
    char *cgroup;                   /* the path of the target's, for a unit or a cgroup */
    bool running;
};

extern struct capturer capturer;

/* Ends the run: disarms, sends the worker the rest, and tells the daemon why. */
void capturer_end(enum end_reason reason);
