/* Asks the client for debug files, if it has offered to fetch them: see proto/wire/fetching.h. */
#pragma once

#include "daemon/code/notes.h"
#include "proto/base/duration.h"

#include <stdbool.h>

/* Frames that wait for their debug file get inlined calls too, which a late name cannot add. So the
 * stream is held up for this long in all, and for the second limit once the capture has ended. */
#define FETCH_WAIT_RUNNING (3 * SECOND)
#define FETCH_WAIT_ENDED (60 * SECOND)

/* The records that wait to be named. */
enum backlog {
    BACKLOG_SMALL,
    BACKLOG_LARGE,
    BACKLOG_LAST, /* the capture has ended */
};

struct fetcher {
    int client; /* -1 if there is none */
    struct notes *notes;
    enum backlog (*backlog)(void *user); /* needed once there is a client */
    void *user;
    struct table answers; /* by build id, an int: what fetch_debug_file() is to return */
    size_t n_due;
    bool has_news;
    uint64_t waited[2]; /* while the capture ran, and since */
};

/* Takes over SOCKET, in place of any earlier one. */
void fetch_attach(struct fetcher *fetcher, int socket);
/* A descriptor of the file, which the caller owns; -EINPROGRESS if it may yet come; or -ENOENT. */
int fetch_debug_file(struct fetcher *fetcher, const char *build_id, const char *name);
/* Whether an answer has come, or a client has attached, since the last call. Once the capture has
 * ended it waits for an answer that is due. */
bool fetch_has_news(struct fetcher *fetcher);
