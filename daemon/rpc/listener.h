/* Where connections come from: a Unix socket, or standard input and output. */
#pragma once

#include "daemon/rpc/connection.h"

int listener_start(const char *path, const struct connection_handler *handler, struct error *error);
int listener_serve_stdio(const struct connection_handler *handler);
/* Closes the socket and every connection. */
void listener_stop(void);
