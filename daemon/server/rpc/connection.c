#include "daemon/server/rpc/connection.h"

#define COPIED_MESSAGE_MAX (4 * KIB)

void connection_unref(struct connection *connection)
{
    if (--connection->n_references == 0)
        free(connection);
}

void connection_begin_call(struct connection *connection)
{
    connection->n_calls++;
    connection->n_references++;
}

void connection_end_call(struct connection *connection)
{
    connection->n_calls--;
    turn_request(&connection->turn);
    connection_unref(connection);
}

void connection_send(struct connection *connection, struct evbuffer *message)
{
    size_t length = evbuffer_get_length(message);
    if (connection->closed || connection->output_ended) {
        evbuffer_drain(message, length);
        return;
    }
    struct framing_wrapper wrapper = framing_wrap(connection->framing.style, length);
    evbuffer_add(connection->output, wrapper.before, strlen(wrapper.before));
    /* Moving copies nothing, but would spend a whole block on each short message. */
    if (length <= COPIED_MESSAGE_MAX) {
        evbuffer_add(connection->output, evbuffer_pullup(message, -1), length);
        evbuffer_drain(message, length);
    }
    evbuffer_add_buffer(connection->output, message);
    evbuffer_add(connection->output, wrapper.after, strlen(wrapper.after));
    turn_request(&connection->turn);
}

void connection_notify(struct connection *connection, const char *method, json_object *params)
{
    AUTO_EVBUFFER struct evbuffer *message = evbuffer_new();
    evbuffer_add_printf(message, "{\"jsonrpc\":\"2.0\",\"method\":\"%s\",\"params\":%s}", method,
                        tree_text(params));
    json_object_put(params);
    connection_send(connection, message);
}

bool connection_has_stream_room(const struct connection *connection)
{
    return !connection->closed && evbuffer_get_length(connection->output) < CONNECTION_STREAM_PAUSE;
}

bool connection_has_answer_room(const struct connection *connection, size_t length)
{
    if (length <= LARGE_ANSWER_BYTES)
        return true;
    const struct connection *other;
    LIST_FOREACH (other, &connection->server->connections, link)
        if (other->peer.user.uid == connection->peer.user.uid)
            length += evbuffer_get_length(other->output) + other->gathered_bytes;
    return length <= USER_OUTPUT_MAX;
}
