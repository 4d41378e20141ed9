#include "daemon/session/relay.h"

#include "daemon/daemon.h"
#include "daemon/log.h"
#include "proto/util/text.h"

#include <inttypes.h>

#define READ_BYTES (256 * KIB)
#define IDLE_CAPACITY_MAX (2 * MIB)
#define SUMMARY_START "{\"type\":\"summary\""

struct relay {
    LIST_ENTRY(relay) link;
    struct relay_request request;
    int fd;
    struct event *reader;
    struct buffer input; /* between reads, the start of one line */
    struct turn turn;
    bool paused;
    bool has_summary;
};

static LIST_HEAD(, relay) relays;

/* Joins the whole lines in place with commas. The worker is not trusted, so each must be JSON. */
static bool join_lines(struct relay *relay, size_t length)
{
    for (char *line = relay->input.data, *end = line + length; line < end;) {
        char *newline = memchr(line, '\n', end - line);
        if (!span_is_valid((struct span){line, newline - line}))
            return false;
        *newline = ',';
        relay->has_summary = text_after(line, SUMMARY_START);
        line = newline + 1;
    }
    return true;
}

static bool send_lines(struct relay *relay, size_t n_new)
{
    struct buffer *input = &relay->input;
    const char *last = memrchr(input->data + input->length - n_new, '\n', n_new);
    if (!last)
        return true;
    size_t length = last + 1 - input->data;
    if (!join_lines(relay, length))
        return false;

    AUTO_EVBUFFER struct evbuffer *message = evbuffer_new();
    evbuffer_add_printf(message,
                        "{\"jsonrpc\":\"2.0\",\"method\":\"stream.records\",\"params\":"
                        "{\"session\":\"%s\",\"seq\":%" PRIu64 ",\"records\":[",
                        relay->request.session, (*relay->request.sequence)++);
    evbuffer_add(message, input->data, length - 1);
    evbuffer_add(message, "]}}", 3);
    connection_send(relay->request.connection, message);
    buffer_consume(input, length);
    if (input->capacity > IDLE_CAPACITY_MAX) {
        input->capacity = input->length + 1;
        input->data = xrealloc(input->data, input->capacity);
    }
    return true;
}

static void end(struct relay *relay, enum relay_end how)
{
    if (how == RELAY_MALFORMED) {
        log_message(LOG_WARNING, "a worker wrote a malformed record; its stream was closed");
        buffer_clear(&relay->input);
    }
    relay->request.on_end(how, (struct span){relay->input.data, relay->input.length},
                          relay->request.user);
}

static void step(void *user)
{
    struct relay *relay = user;
    relay->paused = !connection_has_stream_room(relay->request.connection);
    if (relay->paused)
        return;
    ssize_t size = read(relay->fd, buffer_reserve(&relay->input, READ_BYTES), READ_BYTES);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        end(relay, relay->has_summary ? RELAY_COMPLETE : RELAY_CUT_SHORT);
        return;
    }
    relay->input.length += size > 0 ? size : 0;
    if ((size > 0 && relay->request.session && !send_lines(relay, size)) ||
        relay->input.length > WORKER_LINE_MAX)
        end(relay, RELAY_MALFORMED);
    else
        event_add(relay->reader, NULL);
}

static void on_readable(evutil_socket_t fd, short events, void *user)
{
    struct relay *relay = user;
    turn_request(&relay->turn);
}

int relay_new(const struct relay_request *request, struct relay **result, struct error *error)
{
    int fd = run_open_output(request->run, request->kind, request->resolved, request->text, error);
    if (fd < 0)
        return fd;
    struct relay *relay = xmalloc(sizeof(*relay));
    *relay = (struct relay){
        .request = *request,
        .fd = fd,
        .reader = event_new(daemon_loop, fd, EV_READ, on_readable, relay),
    };
    turn_init(&relay->turn, request->connection->peer.user.uid, step, relay);
    run_ref(request->run);
    event_add(relay->reader, NULL);
    LIST_INSERT_HEAD(&relays, relay, link);
    *result = relay;
    return 0;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    LIST_REMOVE(relay, link);
    turn_done(&relay->turn);
    event_free(relay->reader);
    close(relay->fd);
    buffer_done(&relay->input);
    run_unref(relay->request.run);
    free(relay);
}

void relays_resume(const struct connection *connection)
{
    struct relay *relay;
    LIST_FOREACH (relay, &relays, link) {
        if (relay->paused && relay->request.connection == connection) {
            relay->paused = false;
            event_add(relay->reader, NULL);
        }
    }
}
