/* The socket that --listen names. */
#pragma once

#include "proto/base/error.h"

/* ADDRESS is HOST:PORT. Returns a socket that listens and does not block. */
int listen_at(const char *address, struct error *error);
/* Where it listens, in the same form, and with the port that was chosen for 0. */
char *listen_describe(int fd);
