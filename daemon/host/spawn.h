/* Starts one of the project's helper programs. */
#pragma once

#include "proto/base/error.h"

#include <sys/types.h>

#define SPAWN_FD_FIRST 3
#define SPAWN_FD_COUNT 3

/* It gets FDS, up to the first that is -1, as its descriptors from SPAWN_FD_FIRST on, and no others
 * but the standard ones. So none of FDS may be among those numbers. */
int spawn_helper(const char *program, const int fds[SPAWN_FD_COUNT], pid_t *pid,
                 struct error *error);
