/* A child process that runs one session, and writes its recording for the server to follow. So a
 * daemon that hangs or dies never holds up an answer. */
#pragma once

#include "proto/base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Of a recording that is kept in memory, as compressed. */
#define RECORDER_BYTES_MAX (256 * MIB)

struct order {
    char **words;       /* as `kperfctl record` takes them, and then null */
    bool adds_stalls;   /* if the daemon can tell them */
    const char *folder; /* to run in */
    char **environment; /* see struct launch */
    const char *output; /* an absolute path; or null, to keep the recording in memory */
};

enum recorder_stage {
    RECORDER_ENDED,
    RECORDER_STARTING,
    RECORDER_RECORDING,
    RECORDER_STOPPED, /* the recording is finished, but the command may run on */
};

struct recorder_news {
    enum recorder_stage stage;
    int status;           /* the command's, once all has ended */
    struct error failure; /* its kind is ERROR_NONE if all is well */
};

struct recorder {
    pid_t pid; /* it leads a process group, which its command is in */
    int link;  /* readable when there is news; closing it ends the session and the command */
};

/* MEMORY is the file to write unless the order has an output. */
int recorder_start(struct recorder *recorder, const struct order *order, int memory,
                   struct error *error);
/* Returns false if there is none yet. The last news is always that it has ended. */
bool recorder_hear(const struct recorder *recorder, struct recorder_news *news);
