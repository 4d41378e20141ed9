/* What the daemon, a session's capturer and its worker say to each other. Whatever comes from the
 * worker is untrusted: it has parsed the target's files. */
#pragma once

#include "proto/base/error.h"
#include "proto/wire/model.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The descriptors that both helpers start with. */
enum helper_fd {
    HELPER_FD_CONTROL = 3, /* to the daemon */
    HELPER_FD_CAPTURE,     /* capturer to the worker's analysis thread */
    HELPER_FD_FILES,       /* the worker's publishing thread asks, the capturer answers */
    HELPER_FD_END,
};

enum message_type {
    /* From the daemon. */
    MESSAGE_SETUP,     /* struct setup, then the configuration's text */
    MESSAGE_TARGET,    /* to the capturer: a uint32_t pid, with its pidfd */
    MESSAGE_EXCLUDE,   /* the same, for a process that is never sampled */
    MESSAGE_CGROUP,    /* to the capturer: the path of the target's cgroup */
    MESSAGE_START,     /* to the capturer: arm. To the worker: every output is there, so publish */
    MESSAGE_CONFIGURE, /* the new configuration's text; the capturer passes it on */
    MESSAGE_STOP,
    MESSAGE_OUTPUT, /* to the worker: struct output_request, with the socket to write to */
    MESSAGE_MEMORY, /* to the worker: a uint64_t, the bytes that it may now have */

    /* To the daemon. */
    MESSAGE_RESULT,   /* struct error, of kind ERROR_NONE on success */
    MESSAGE_ENDED,    /* from the capturer: a uint32_t enum end_reason */
    MESSAGE_NO_BPF,   /* from the capturer: it uses the perf backend. The worker is told too */
    MESSAGE_TALLY,    /* from the worker: struct tally */
    MESSAGE_FINISHED, /* from the worker: the last struct tally */

    /* From the capturer to the worker. */
    MESSAGE_RING, /* a uint64_t size, with the BPF ring */
    MESSAGE_FILE, /* struct file_announcement, with the file */
    MESSAGE_RAW,  /* one raw record */
    MESSAGE_SYNC, /* struct sync */
    MESSAGE_END,

    /* From the worker to the capturer. */
    MESSAGE_WANT_SYNC, /* a uint32_t: whether to read pended threads where they wait */

    /* Each optional feature numbers its own messages from its base. */
    MESSAGE_SAMPLERS_BASE = 0x100,
    MESSAGE_KDEBUG_BASE = 0x200,
    MESSAGE_FILES_BASE = 0x300,
    MESSAGE_RUNTIMES_BASE = 0x400,
    MESSAGE_ARCHIVE_BASE = 0x500,
};

enum backend_kind {
    BACKEND_BPF,
    BACKEND_PERF,
};

static inline const char *backend_name(enum backend_kind backend)
{
    return backend == BACKEND_BPF ? "bpf" : "perf";
}

/* A user's further groups give them no access through the daemon. */
#define IDENTITY_GROUPS_MAX 256

struct identity {
    uid_t uid;
    gid_t gid;
    uint32_t n_groups;
    gid_t groups[IDENTITY_GROUPS_MAX];
};

struct setup {
    uint64_t start;        /* CLOCK_MONOTONIC */
    uint64_t wall_start;   /* CLOCK_REALTIME at the same moment */
    uint64_t memory_bytes; /* what the worker may have, until a MESSAGE_MEMORY */
    uint32_t backend;
    struct identity creator;
    pid_t creator_pid;          /* in the daemon's namespace; 0 if unknown */
    uint32_t creator_namespace; /* the inode number of a pid namespace */
    bool restricted;            /* the creator may see only their own processes */
};

enum end_reason {
    END_STOPPED,
    END_TARGET_EXITED,
    END_FAILED,
    END_PERMISSION_LOST,
    END_REASON_COUNT,
};

enum output_kind {
    OUTPUT_STREAM,   /* records from now on; the text is the configuration */
    OUTPUT_PROGRESS, /* the same, with a LINE_PROGRESS now and then */
    OUTPUT_HISTORY,  /* the same, with every LINE_PROGRESS, and the line of ipc/archive.h */
    OUTPUT_SAVE,     /* the past; the text has "config", and the parameters of session.save */
    OUTPUT_PROFILE,  /* one line that answers a query; the text is the query's parameters */
    OUTPUT_LATENCY,
    OUTPUT_DEBUG, /* the client fetches debug files; the socket is the one that it sent */
};

/* The longest line of any output. The daemon checks a line in one step of its loop. */
#define WORKER_LINE_MAX (16 * MIB)

struct output_request {
    uint32_t kind;
    uint32_t resolved;
    char text[];
};

struct sync {
    uint64_t time; /* every earlier raw record has been sent */
    uint64_t
        flushed_at; /* when pended threads began to be read where they wait; 0 if they were not */
};

struct file_announcement {
    uint32_t id;
    char path[];
};

struct tally {
    uint64_t samples;
    uint64_t events;
    uint64_t stalls;
    uint64_t lost;
    uint64_t captures;
    uint64_t unfinished;            /* probed calls that have a start and no end */
    uint64_t ends[STACK_END_COUNT]; /* the samples' user stacks, by why they ended */
    uint64_t inferred;              /* those of them that have a gap */
};
