/* One client's connection: framing, flow control and fairness. It knows nothing of methods. */
#pragma once

#include "daemon/rpc/peer.h"
#include "proto/json/tree.h"
#include "proto/rpc/framing.h"

#include <sys/queue.h>

#define CONNECTIONS_MAX 256
/* With this many requests unanswered, or this much unsent, no more are read. */
#define CONNECTION_CALLS_MAX 64
#define CONNECTION_OUTPUT_MAX (1 * MIB)
/* With this much unsent, streams wait in their workers. */
#define CONNECTION_STREAM_PAUSE (512 * KIB)

struct call;
struct connection;

struct connection_handler {
    /* Takes over CALL, and answers it now or later. */
    void (*on_call)(struct call *call);
    /* There is room again for streams. */
    void (*on_drained)(struct connection *connection);
    void (*on_closed)(struct connection *connection);
};

struct connection {
    LIST_ENTRY(connection) link;
    size_t n_references;
    struct peer peer;
    const struct connection_handler *handler;
    int input_fd;
    int output_fd;
    int passed_fd; /* the latest descriptor that came with a request, until a method takes it */
    struct event *reader;
    struct event *writer;
    struct event *dispatcher;
    struct framing framing;
    struct evbuffer *output;
    size_t n_calls; /* each also holds a reference */
    bool input_ended;
    bool closed;
    bool ends_daemon;
};

LIST_HEAD(connection_list, connection);
extern struct connection_list connections;

/* Takes over the descriptors, which may be the same. It lives until it closes. */
struct connection *connection_new(int input_fd, int output_fd, const struct peer *peer,
                                  const struct connection_handler *handler);
void connection_close(struct connection *connection);

void connection_begin_call(struct connection *connection);
void connection_end_call(struct connection *connection);

/* Sends the concatenation of PARTS as one message. It never closes the connection itself. */
void connection_send(struct connection *connection, const struct span *parts, size_t n_parts);
void connection_send_tree(struct connection *connection, json_object *message);
/* Takes over PARAMS. */
void connection_notify(struct connection *connection, const char *method, json_object *params);
bool connection_has_stream_room(const struct connection *connection);
