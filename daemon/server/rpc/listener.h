/* Where connections come from: a Unix socket, or standard input and output. */
#pragma once

#include "daemon/server/rpc/connection.h"

/* With a null PATH it takes the socket that systemd passed, or else makes the default one. */
int listener_start(const char *path, const struct connection_handler *handler, struct error *error);
int listener_serve_stdio(const struct connection_handler *handler);
/* Accepts no more connections. */
void listener_stop(void);
void listener_close_connections(void);
