#include "daemon/rpc/connection.h"

#include "daemon/daemon.h"
#include "daemon/rpc/call.h"
#include "proto/util/descriptor.h"
#include "proto/util/duration.h"

#include <event2/buffer.h>

#define READ_BYTES (64 * KIB)
/* No message is begun after this long, so that the other clients get their turn. */
#define TURN_LENGTH MILLISECOND

struct connection_list connections;

static void unref(struct connection *connection)
{
    if (--connection->n_references == 0)
        free(connection);
}

void connection_close(struct connection *connection)
{
    if (connection->closed)
        return;
    connection->closed = true;
    LIST_REMOVE(connection, link);
    connection->handler->on_closed(connection);
    event_free(connection->reader);
    event_free(connection->writer);
    event_free(connection->dispatcher);
    evbuffer_free(connection->output);
    framing_done(&connection->framing);
    if (connection->output_fd != connection->input_fd)
        close(connection->output_fd);
    close(connection->input_fd);
    close_fd(&connection->passed_fd);
    if (connection->ends_daemon)
        event_base_loopbreak(daemon_loop);
    unref(connection);
}

/* A timer, because an event that is made active would run again before the loop polls. */
static void schedule_dispatch(struct connection *connection)
{
    if (!connection->closed)
        event_add(connection->dispatcher, &(struct timeval){0});
}

static bool is_backed_up(const struct connection *connection)
{
    return connection->n_calls >= CONNECTION_CALLS_MAX ||
           evbuffer_get_length(connection->output) >= CONNECTION_OUTPUT_MAX;
}

static void refuse_stream(struct connection *connection, const struct error *error)
{
    call_refuse(connection, PROTOCOL_INVALID_REQUEST, error);
    connection->input_ended = true;
    connection->framing.consumed = connection->framing.input.length;
}

static void dispatch(evutil_socket_t fd, short events, void *user)
{
    struct connection *connection = user;
    event_del(connection->reader);
    for (uint64_t end = clock_now() + TURN_LENGTH; clock_now() < end;) {
        if (is_backed_up(connection))
            return;
        struct span message;
        struct error error;
        int result = framing_next(&connection->framing, &message, &error);
        if (result > 0) {
            call_receive(connection, message);
            continue;
        }
        if (result < 0)
            refuse_stream(connection, &error);
        if (!connection->input_ended)
            event_add(connection->reader, NULL);
        else if (connection->n_calls == 0 && evbuffer_get_length(connection->output) == 0)
            connection_close(connection);
        return;
    }
    schedule_dispatch(connection);
}

static ssize_t receive(struct connection *connection, char *bytes, size_t capacity)
{
    int passed = -1;
    ssize_t size = descriptor_receive(connection->input_fd, bytes, capacity, &passed, 0);
    if (passed >= 0) {
        close_fd(&connection->passed_fd);
        connection->passed_fd = passed;
    }
    if (size != -ENOTSOCK)
        return size;
    size = read(connection->input_fd, bytes, capacity);
    return size < 0 ? -errno : size;
}

static void on_readable(evutil_socket_t fd, short events, void *user)
{
    static char bytes[READ_BYTES];
    struct connection *connection = user;
    struct framing *framing = &connection->framing;
    ssize_t size = receive(connection, bytes, sizeof(bytes));
    if (size == -EAGAIN || size == -EINTR)
        return;
    if (size > 0) {
        buffer_append(&framing->input, bytes, size);
    } else {
        connection->input_ended = true;
        if (framing->style == FRAMING_LINES)
            buffer_append_char(&framing->input, '\n');
    }
    dispatch(fd, events, connection);
}

static void on_writable(evutil_socket_t fd, short events, void *user)
{
    struct connection *connection = user;
    if (evbuffer_write(connection->output, fd) < 0 && errno != EAGAIN && errno != EINTR) {
        connection_close(connection);
        return;
    }
    if (evbuffer_get_length(connection->output) == 0)
        event_del(connection->writer);
    if (connection_has_stream_room(connection))
        connection->handler->on_drained(connection);
    if (!event_pending(connection->reader, EV_READ, NULL))
        schedule_dispatch(connection);
}

struct connection *connection_new(int input_fd, int output_fd, const struct peer *peer,
                                  const struct connection_handler *handler)
{
    struct connection *connection = xmalloc(sizeof(*connection));
    *connection = (struct connection){
        .n_references = 1,
        .peer = *peer,
        .handler = handler,
        .input_fd = input_fd,
        .output_fd = output_fd,
        .passed_fd = -1,
        .reader = event_new(daemon_loop, input_fd, EV_READ | EV_PERSIST, on_readable, connection),
        .writer = event_new(daemon_loop, output_fd, EV_WRITE | EV_PERSIST, on_writable, connection),
        .dispatcher = evtimer_new(daemon_loop, dispatch, connection),
        .framing = {.message_max = PROTOCOL_REQUEST_MAX},
        .output = evbuffer_new(),
    };
    LIST_INSERT_HEAD(&connections, connection, link);
    event_add(connection->reader, NULL);
    return connection;
}

void connection_begin_call(struct connection *connection)
{
    connection->n_calls++;
    connection->n_references++;
}

void connection_end_call(struct connection *connection)
{
    connection->n_calls--;
    schedule_dispatch(connection);
    unref(connection);
}

void connection_send(struct connection *connection, const struct span *parts, size_t n_parts)
{
    if (connection->closed)
        return;
    size_t length = 0;
    ARRAY_FOREACH (part, parts, n_parts)
        length += part->length;
    struct framing_wrapper wrapper = framing_wrap(connection->framing.style, length);
    evbuffer_add(connection->output, wrapper.before, strlen(wrapper.before));
    ARRAY_FOREACH (part, parts, n_parts)
        evbuffer_add(connection->output, part->text, part->length);
    evbuffer_add(connection->output, wrapper.after, strlen(wrapper.after));
    event_add(connection->writer, NULL);
}

void connection_send_tree(struct connection *connection, json_object *message)
{
    const char *text = tree_text(message);
    connection_send(connection, &(struct span){text, strlen(text)}, 1);
}

void connection_notify(struct connection *connection, const char *method, json_object *params)
{
    AUTO_TREE json_object *message = json_object_new_object();
    tree_set_string(message, "jsonrpc", "2.0");
    tree_set_string(message, "method", method);
    json_object_object_add(message, "params", params);
    connection_send_tree(connection, message);
}

bool connection_has_stream_room(const struct connection *connection)
{
    return !connection->closed && evbuffer_get_length(connection->output) < CONNECTION_STREAM_PAUSE;
}
