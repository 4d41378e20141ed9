/* One client's connection, and what is sent to it. It knows nothing of methods. */
#pragma once

#include "daemon/server/access/peer.h"
#include "daemon/server/server.h"
#include "proto/base/json/tree.h"
#include "proto/wire/framing.h"

#include <event2/buffer.h>
#include <sys/queue.h>

/* With this many requests unanswered, this much memory in them, or this much unsent, no more are
 * read. */
#define CONNECTION_CALLS_MAX 64
#define CONNECTION_REQUEST_BYTES_MAX (8 * MIB)
#define CONNECTION_OUTPUT_MAX (1 * MIB)
/* With this much unsent, streams wait in their workers. */
#define CONNECTION_STREAM_PAUSE (512 * KIB)
/* An answer above the first size is refused if it would bring what is unsent to its user, over all
 * connections, above the second. */
#define LARGE_ANSWER_BYTES (128 * KIB)
#define USER_OUTPUT_MAX (48 * MIB)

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
    struct server *server;
    LIST_ENTRY(connection) link;
    size_t n_references;
    struct peer peer;
    const struct connection_handler *handler;
    int input_fd;
    int output_fd;
    int passed_fd; /* the latest descriptor that came with a request, until a method takes it */
    struct event *reader;
    struct event *writer;
    struct turn turn;
    struct errand *errand; /* input waits for it */
    struct framing framing;
    struct evbuffer *output;
    size_t request_bytes;      /* of memory, in messages that are not yet answered */
    size_t gathered_bytes;     /* of answers that wait for the rest of their batch */
    struct exchange *exchange; /* the message whose requests are being begun, one in each turn */
    size_t n_calls;            /* each also holds a reference */
    size_t n_blocking_calls;   /* no request is begun while there is one */
    bool is_readable;
    bool is_writable;
    bool output_ended; /* the requests that were read still take effect */
    bool input_ended;
    bool closed;
    bool ends_daemon;
};

static inline void evbuffer_release(struct evbuffer **buffer)
{
    evbuffer_free(*buffer);
}
#define AUTO_EVBUFFER CLEANUP(evbuffer_release)

void connection_unref(struct connection *connection);
void connection_begin_call(struct connection *connection);
void connection_end_call(struct connection *connection);

/* Empties MESSAGE, and sends what it held. It never closes the connection itself. */
void connection_send(struct connection *connection, struct evbuffer *message);
/* Takes over PARAMS. */
void connection_notify(struct connection *connection, const char *method, json_object *params);
bool connection_has_stream_room(const struct connection *connection);
bool connection_has_answer_room(const struct connection *connection, size_t length);
