/* A file that a command will write. It is opened early, so that a bad path fails before anything
 * runs, but emptied only on commit, so that a run that fails to start destroys nothing. */
#pragma once

#include "proto/util/error.h"

#include <stdbool.h>

struct destination {
    const char *path; /* "-" is standard output; null if nothing is open */
    int fd;
    bool created;
    bool committed;
};

/* DESTINATION starts zeroed, and PATH must outlast it. */
int destination_open(struct destination *destination, const char *path, struct error *error);
/* Whether it is the regular file that an input named PATH reads; "-" is standard input. */
bool destination_is_file(const struct destination *destination, const char *path);
int destination_commit(struct destination *destination, struct error *error);
/* Commits, if that has not been done. */
int destination_write(struct destination *destination, const void *data, size_t size,
                      struct error *error);
/* Removes a file that was created and never committed. */
void destination_done(struct destination *destination);
#define AUTO_DESTINATION CLEANUP(destination_done)
