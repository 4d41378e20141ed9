/* Where connections come from: a Unix socket, or standard input and output. */
#pragma once

#include "daemon/server/rpc/connection.h"

/* Set the first two members, and leave the rest zeroed. */
struct listener {
    struct server *server;
    const struct connection_handler *handler;
    int fd; /* valid while there is a watcher */
    struct event *watcher;
    struct event *resume_timer;
    struct turn turn;
    const char *socket_path; /* null if the socket is not ours to remove */
    bool accept_is_failing;
};

/* With a null PATH it takes the socket that systemd passed, or else makes the default one. */
int listener_start(struct listener *listener, const char *path, struct error *error);
void listener_serve_stdio(struct listener *listener);
/* Accepts no more connections. */
void listener_stop(struct listener *listener);
void listener_close_connections(struct listener *listener);
