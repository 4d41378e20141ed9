/* What the daemon and a worker say to a session's archiver. */
#pragma once

#include "daemon/ipc/messages.h"
#include "proto/config/types.h"

enum archive_message {
    /* From the daemon, between MESSAGE_SETUP and the end of the channel. So is MESSAGE_OUTPUT. */
    MESSAGE_ARCHIVE_STREAM = MESSAGE_ARCHIVE_BASE, /* struct archive_stream, with a socket */
    /* To the daemon. */
    MESSAGE_ARCHIVE_STATUS, /* struct archive_status */
    MESSAGE_ARCHIVE_LOG,    /* an int32_t priority, then a line for the journal */
};

/* The type of a line of OUTPUT_HISTORY that no client sees. It has the "time" and "cause" of a
 * trigger, the window "from" and "to" that is now over, and how many triggers have been "skipped"
 * in this run. */
#define LINE_INCIDENT "incident"

struct archive_setup {
    struct history_config limits;
    char path[]; /* of the folder */
};

/* The socket is that of a run's OUTPUT_HISTORY. */
struct archive_stream {
    bool is_resumed; /* an archiver that has died had the run's earlier part */
};

#define ARCHIVE_PROBLEM_SIZE 512

struct archive_status {
    uint64_t from; /* these two by the wall clock; 0 if it holds nothing */
    uint64_t to;
    uint64_t length; /* the time between them, however the clock was set */
    uint64_t bytes;
    uint64_t n_segments;
    uint64_t n_incidents;
    uint64_t n_uncollected; /* of the incidents */
    uint64_t n_damaged;
    uint64_t n_unstored;                /* records, since the archiver began */
    uint64_t n_skipped;                 /* triggers, likewise */
    char problem[ARCHIVE_PROBLEM_SIZE]; /* why it cannot write now; empty if it can */
};
