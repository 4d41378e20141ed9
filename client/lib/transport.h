/* The two ways to reach a daemon. Each returns a connected socket. */
#pragma once

#include "proto/util/error.h"

#include <stdbool.h>
#include <sys/types.h>

int transport_connect(const char *path, struct error *error);
int transport_spawn(pid_t *daemon, struct error *error);
/* Whether a failure to connect to the default socket means that there is no service. */
bool transport_is_absent(const struct error *error);
