/* Serves a connection: reads, begins its requests and writes, in turns and with flow control. */
#pragma once

#include "daemon/server/rpc/connection.h"

/* Takes over the descriptors, which may be the same. It lives until it closes. */
struct connection *connection_new(struct server *server, int input_fd, int output_fd,
                                  const struct peer *peer,
                                  const struct connection_handler *handler);
/* Reads nothing until the peer's pid namespace is known. */
void connection_identify(struct connection *connection);
void connection_close(struct connection *connection);
