#include "daemon/session/relay.h"

#include "daemon/daemon.h"
#include "daemon/log.h"
#include "proto/json/write.h"
#include "proto/stream/format.h"

#define READ_BYTES (256 * KIB)

struct relay {
    LIST_ENTRY(relay) link;
    struct relay_request request;
    int fd;
    struct event *reader;
    struct buffer input; /* between reads, the start of one line */
    bool paused;
};

static LIST_HEAD(, relay) relays;

/* Joins the whole lines in place with commas. The worker is not trusted, so each must be JSON. */
static bool join_lines(char *text, size_t length)
{
    for (char *line = text, *end = text + length; line < end;) {
        char *newline = memchr(line, '\n', end - line);
        if (!span_is_valid((struct span){line, newline - line}))
            return false;
        *newline = ',';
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
    if (!join_lines(input->data, length))
        return false;

    AUTO_BUFFER struct buffer head = {0};
    buffer_append_string(&head, "{\"jsonrpc\":\"2.0\",\"method\":\"stream.records\",\"params\":{");
    json_put_string(&head, "session", relay->request.session);
    json_put_uint(&head, "seq", (*relay->request.sequence)++);
    json_open(&head, "records", '[');
    const struct span parts[] = {{head.data, head.length}, {input->data, length - 1}, {"]}}", 3}};
    connection_send(relay->request.connection, parts, ARRAY_LENGTH(parts));
    buffer_consume(input, length);
    return true;
}

static void on_readable(evutil_socket_t fd, short events, void *user)
{
    struct relay *relay = user;
    if (!connection_has_stream_room(relay->request.connection)) {
        relay->paused = true;
        event_del(relay->reader);
        return;
    }
    ssize_t size = read(fd, buffer_reserve(&relay->input, READ_BYTES), READ_BYTES);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size > 0) {
        relay->input.length += size;
        if ((!relay->request.session || send_lines(relay, size)) &&
            relay->input.length <= STREAM_LINE_MAX)
            return;
        log_message(LOG_WARNING, "a worker wrote a malformed record; its stream was closed");
    }
    event_del(relay->reader);
    relay->request.on_end((struct span){relay->input.data, relay->input.length},
                          relay->request.user);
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
        .reader = event_new(daemon_loop, fd, EV_READ | EV_PERSIST, on_readable, relay),
    };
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
