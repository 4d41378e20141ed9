/* The capturer: the privileged, killable process of one session. It opens what the worker may not,
 * and leaves the parsing of it to the worker; docs/security.md lists the little that it reads.
 *
 * Its parts hang on struct capturer. Each is a structure that starts zeroed, but for its pointers
 * to what it works with. One process serves one run, and leaves the final clean-up to the kernel.
 */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/ipc/raw.h"
#include "proto/base/table.h"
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
    void *backend_state;
    void *failed_state;             /* of a backend that was tried first; it lasts as long as any */
    struct error no_bpf;            /* why the backend is the plain one */
    struct held_processes targets;  /* the configuration's pids, in order */
    struct held_processes excluded; /* the profiler's own processes, and its client */
    char *cgroup;                   /* the path of the target's, for a unit or a cgroup */
    bool running;
    struct table notes_given; /* by format */
    /* Answers one of the worker's lookups, if any waits. Returns as channel_receive() does. */
    int (*answer_lookup)(struct capturer *capturer);

    struct roots *roots;
    struct root *creator_root; /* null until it is needed */
    struct files *files;
    struct jit_sites *jit_sites;
    struct lookups *lookups;
    struct cpus *cpus;
    struct perf_buffers *buffers;
    struct membership *membership;
    struct tracker *tracker;
    struct sideband *sideband;
    struct programs *programs;
    struct runtimes *runtimes;
    /* The maps, and in `bss` the globals, once programs are loaded. */
    struct kperf_bpf *kernel_side;
};
