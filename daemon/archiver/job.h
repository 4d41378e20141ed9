/* Saves for clients, and incidents for the shelf. Each waits until its window has been written, and
 * then has a thread, so that neither a large one nor a slow reader holds up the history. */
#pragma once

#include "daemon/archiver/keeper.h"

#include <sys/queue.h>

#define JOBS_SAVES_MAX 4
#define JOBS_INCIDENTS_MAX 4

/* Set the first two members, and leave the rest zeroed. */
struct jobs {
    struct keeper *keeper;
    int bell; /* an eventfd, rung when a thread is done */
    LIST_HEAD(, job) list;
    size_t n_saves, n_incidents;
};

/* Takes over SOCKET, and answers there. PARAMS are those of session.save. */
void jobs_add_save(struct jobs *jobs, int socket, bool resolved, struct span params);
/* USER is the jobs. */
void jobs_add_incident(void *user, const struct incident *incident);
/* Starts those that are ready, and concludes those that are done. */
void jobs_settle(struct jobs *jobs);
