#include "daemon/server/rpc/serve.h"

#include "daemon/server/rpc/call.h"
#include "daemon/server/rpc/passing.h"

#include <errno.h>

void connection_close(struct connection *connection)
{
    if (connection->closed)
        return;
    connection->closed = true;
    LIST_REMOVE(connection, link);
    turn_done(&connection->turn);
    errand_abandon(TAKE(connection->errand));
    call_drop_unbegun(connection);
    connection->handler->on_closed(connection);
    event_free(connection->reader);
    event_free(connection->writer);
    evbuffer_free(connection->output);
    framing_done(&connection->framing);
    passing_close(connection->server->errands, take_fd(&connection->passed_fd),
                  connection->peer.user.uid);
    if (connection->ends_daemon) {
        close(connection->output_fd);
        close(connection->input_fd);
        event_base_loopbreak(connection->server->loop);
    } else {
        passing_hang_up(connection->server->errands, connection->input_fd,
                        connection->peer.user.uid);
    }
    connection_unref(connection);
}

static bool is_backed_up(const struct connection *connection)
{
    return connection->n_calls >= CONNECTION_CALLS_MAX ||
           connection->request_bytes >= CONNECTION_REQUEST_BYTES_MAX ||
           evbuffer_get_length(connection->output) >= CONNECTION_OUTPUT_MAX;
}

static void refuse_stream(struct connection *connection, const struct error *error)
{
    call_refuse(connection, PROTOCOL_INVALID_REQUEST, error);
    connection->input_ended = true;
    connection->framing.consumed = connection->framing.input.length;
}

/* No BYTES mean the end. */
static void add_input(struct connection *connection, struct span bytes)
{
    struct framing *framing = &connection->framing;
    buffer_append(&framing->input, bytes.text, bytes.length);
    connection->input_ended = bytes.length == 0;
    if (connection->input_ended && framing->style == FRAMING_LINES)
        buffer_append_char(&framing->input, '\n');
    turn_request(&connection->turn);
}

static void on_received(struct span bytes, int passed, void *user)
{
    struct connection *connection = user;
    connection->errand = NULL;
    passing_close(connection->server->errands, connection->passed_fd, connection->peer.user.uid);
    connection->passed_fd = passed;
    add_input(connection, bytes);
}

static void read_input(struct connection *connection)
{
    char bytes[PASSING_READ_BYTES];
    ssize_t size = connection->is_readable ? passing_read(connection->input_fd, bytes) : -EAGAIN;
    /* Standard input may block. */
    connection->is_readable = size > 0 && !connection->ends_daemon;
    if (size == -EAGAIN || size == -EINTR)
        event_add(connection->reader, NULL);
    else if (size == -EWOULDPASS)
        connection->errand = passing_receive(connection->server->errands, connection->input_fd,
                                             connection->peer.user.uid, on_received, connection);
    else
        add_input(connection, (struct span){bytes, size > 0 ? size : 0});
}

static void take_message(struct connection *connection)
{
    struct span message;
    struct error error;
    int result = framing_next(&connection->framing, &message, &error);
    bool has_answered = connection->n_calls == 0 && evbuffer_get_length(connection->output) == 0;
    if (result > 0)
        call_receive(connection, message);
    else if (result < 0)
        refuse_stream(connection, &error);
    else if (connection->output_ended || (connection->input_ended && has_answered))
        connection_close(connection);
    else if (!connection->input_ended)
        read_input(connection);
    if (result != 0)
        turn_request(&connection->turn);
}

static void write_output(struct connection *connection)
{
    struct evbuffer *output = connection->output;
    if (!connection->is_writable || evbuffer_get_length(output) == 0)
        return;
    if (evbuffer_write(output, connection->output_fd) < 0 && errno != EAGAIN && errno != EINTR) {
        connection->output_ended = true;
        evbuffer_drain(output, evbuffer_get_length(output));
    }
    connection->is_writable = evbuffer_get_length(output) == 0;
    if (!connection->is_writable)
        event_add(connection->writer, NULL);
    if (connection_has_stream_room(connection))
        connection->handler->on_drained(connection);
}

static void step(void *user)
{
    struct connection *connection = user;
    write_output(connection);
    if (connection->errand || connection->n_blocking_calls > 0)
        return;
    if (connection->exchange) {
        call_begin_next(connection);
        turn_request(&connection->turn);
    } else if (!is_backed_up(connection)) {
        take_message(connection);
    } else if (connection->output_ended) {
        connection_close(connection);
    }
}

static void on_ready(evutil_socket_t fd, short events, void *user)
{
    struct connection *connection = user;
    connection->is_readable |= (events & EV_READ) != 0;
    connection->is_writable |= (events & EV_WRITE) != 0;
    turn_request(&connection->turn);
}

struct connection *connection_new(struct server *server, int input_fd, int output_fd,
                                  const struct peer *peer, const struct connection_handler *handler)
{
    struct connection *connection = xmalloc(sizeof(*connection));
    *connection = (struct connection){
        .server = server,
        .n_references = 1,
        .peer = *peer,
        .handler = handler,
        .input_fd = input_fd,
        .output_fd = output_fd,
        .passed_fd = -1,
        .reader = event_new(server->loop, input_fd, EV_READ, on_ready, connection),
        .writer = event_new(server->loop, output_fd, EV_WRITE, on_ready, connection),
        .framing = {.message_max = PROTOCOL_REQUEST_MAX},
        .output = evbuffer_new(),
        .is_writable = true,
    };
    turn_init(&connection->turn, &server->turns, peer->user.uid, step, connection);
    LIST_INSERT_HEAD(&server->connections, connection, link);
    event_add(connection->reader, NULL);
    return connection;
}

static void on_identified(uint32_t pid_namespace, void *user)
{
    struct connection *connection = user;
    connection->errand = NULL;
    connection->peer.pid_namespace = pid_namespace;
    turn_request(&connection->turn);
}

void connection_identify(struct connection *connection)
{
    connection->errand = peer_find_namespace(connection->server->errands, &connection->peer,
                                             on_identified, connection);
}
