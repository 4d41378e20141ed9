/* A file that a command will write. It is opened and locked early, so that a bad or busy path fails
 * before anything runs, but emptied only on commit, so that a run that fails to start destroys
 * nothing. */
#pragma once

#include "proto/base/error.h"

#include <stdbool.h>

struct destination {
    const char *path; /* null if nothing is open */
    int fd;
    bool is_stdout; /* as "-", or under any other name */
    bool created;
    bool committed;
    bool reader_has_gone; /* a write failed because a pipe was closed, as after `| head` */
};

/* Whether PATH is "-", or another name for the file or pipe that is standard output. */
bool destination_names_stdout(const char *path);
/* Whether a program reads standard output, rather than a person or nobody. */
bool destination_stdout_is_kept(void);

/* DESTINATION starts zeroed, and PATH must outlast it. */
int destination_open(struct destination *destination, const char *path, struct error *error);
/* Locks standard output too, which several views may otherwise share, as they do a log. */
int destination_claim(struct destination *destination, struct error *error);
/* Whether it is the regular file that an input named PATH reads; "-" is standard input. */
bool destination_is_file(const struct destination *destination, const char *path);
/* Whether what is written to FD would mix with it. A terminal and /dev/null do not count. */
bool destination_mixes_with(const struct destination *destination, int fd);
int destination_commit(struct destination *destination, struct error *error);
/* Commits, if that has not been done. */
int destination_write(struct destination *destination, const void *data, size_t size,
                      struct error *error);
/* For a log. Once its reader has gone, that is noted and is no failure. */
int destination_write_log(struct destination *destination, const void *data, size_t size,
                          struct error *error);
/* Checks that what was written is still there, under its name. It need not be open. */
int destination_confirm(const struct destination *destination, struct error *error);
/* Removes a file that was created and never committed. */
void destination_done(struct destination *destination);
#define AUTO_DESTINATION CLEANUP(destination_done)
