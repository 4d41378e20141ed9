#include "daemon/server/session/relay.h"

#include "daemon/server/loop/log.h"
#include "daemon/server/server.h"
#include "proto/base/text.h"
#include "proto/wire/protocol.h"

#include <inttypes.h>
#include <sys/param.h>

#define READ_BYTES (256 * KIB)
/* A longer piece is checked beside the loop, and is not copied. */
#define SHORT_PIECE_MAX (2 * READ_BYTES)
#define SUMMARY_START "{\"type\":\"summary\""
#define RESULT_START "{\"result\":"

struct relay {
    LIST_ENTRY(relay) link;
    struct relay_request request;
    int fd;
    struct event *reader;
    struct turn turn;
    struct buffer input;   /* between reads, the start of one line */
    struct errand *errand; /* reading waits for it */
    size_t latest_length;  /* of the piece before the input, which may be unsent */
    bool paused;
    bool has_ended;
    enum relay_end end; /* as it would be if nothing more came */
    struct evbuffer *answer;
};

/* Whole lines of records, or what is left at the end. The worker is not trusted, so it is checked.
 */
struct piece {
    struct relay *relay;
    struct buffer bytes;
    bool is_last;
    enum relay_end end;
    struct span kept; /* the part of the bytes that goes on */
};

/* Joins the lines in place with commas. */
static enum relay_end check_records(struct piece *piece)
{
    enum relay_end how = RELAY_CUT_SHORT;
    for (char *line = piece->bytes.data, *end = line + piece->bytes.length; line < end;) {
        char *newline = memchr(line, '\n', end - line);
        if (!span_is_valid((struct span){line, newline - line}))
            return RELAY_MALFORMED;
        *newline = ',';
        how = text_after(line, SUMMARY_START) ? RELAY_COMPLETE : RELAY_CUT_SHORT;
        line = newline + 1;
    }
    piece->kept = (struct span){piece->bytes.data, piece->bytes.length - 1};
    return how;
}

static enum relay_end check_answer(struct piece *piece)
{
    piece->kept = (struct span){buffer_string(&piece->bytes), piece->bytes.length};
    const char *start = text_after(piece->kept.text, RESULT_START);
    const char *end = start ? strrchr(start, '}') : NULL;
    if (!end || memchr(start, '\n', end - start) ||
        !span_is_valid_to_depth((struct span){start, end - start}, PROTOCOL_ANSWER_DEPTH_MAX))
        return RELAY_CUT_SHORT;
    piece->kept = (struct span){start, end - start};
    return RELAY_COMPLETE;
}

static void check(void *data)
{
    struct piece *piece = data;
    piece->end = piece->is_last ? check_answer(piece) : check_records(piece);
}

static void free_bytes(const void *part, size_t length, void *bytes)
{
    free(bytes);
}

static void move_kept(struct piece *piece, struct evbuffer *out)
{
    if (piece->kept.length <= SHORT_PIECE_MAX)
        evbuffer_add(out, piece->kept.text, piece->kept.length);
    else
        evbuffer_add_reference(out, piece->kept.text, piece->kept.length, free_bytes,
                               TAKE(piece->bytes.data));
}

static void send_records(const struct relay *relay, struct piece *piece)
{
    AUTO_EVBUFFER struct evbuffer *message = evbuffer_new();
    evbuffer_add_printf(message,
                        "{\"jsonrpc\":\"2.0\",\"method\":\"stream.records\",\"params\":"
                        "{\"session\":\"%s\",\"seq\":%" PRIu64 ",\"records\":[",
                        relay->request.session, (*relay->request.sequence)++);
    move_kept(piece, message);
    evbuffer_add(message, "]}}", 3);
    connection_send(relay->request.connection, message);
}

static void pass_on(struct relay *relay, struct piece *piece)
{
    relay->errand = NULL;
    relay->end = piece->end;
    relay->has_ended = piece->is_last || piece->end == RELAY_MALFORMED;
    if (piece->is_last)
        move_kept(piece, relay->answer);
    else if (piece->end != RELAY_MALFORMED)
        send_records(relay, piece);
    turn_request(&relay->turn);
}

static void finish_check(void *data, bool is_abandoned)
{
    AUTO_FREE struct piece *piece = data;
    if (!is_abandoned)
        pass_on(piece->relay, piece);
    buffer_done(&piece->bytes);
}

/* Takes the first LENGTH bytes of the input. */
static void begin_check(struct relay *relay, size_t length, bool is_last)
{
    static const struct errand_kind checking = {check, finish_check};
    struct piece piece = {.relay = relay, .bytes = relay->input, .is_last = is_last};
    relay->input = (struct buffer){0};
    buffer_append(&relay->input, piece.bytes.data + length, piece.bytes.length - length);
    piece.bytes.length = relay->latest_length = length;
    relay->errand = errand_begin_unless(
        relay->request.connection->server->errands, length <= SHORT_PIECE_MAX, &checking,
        relay->request.connection->peer.user.uid, xcopy(&piece, sizeof(piece)));
}

static void take_input(struct relay *relay, size_t n_new)
{
    struct buffer *input = &relay->input;
    const char *newline =
        relay->request.session ? memrchr(input->data + input->length, '\n', n_new) : NULL;
    input->length += n_new;
    if (newline) {
        begin_check(relay, newline + 1 - input->data, false);
    } else if (n_new == 0 && relay->request.kind != OUTPUT_STREAM) {
        begin_check(relay, input->length, true);
    } else {
        relay->end = input->length > WORKER_LINE_MAX ? RELAY_MALFORMED : relay->end;
        relay->has_ended = n_new == 0 || relay->end == RELAY_MALFORMED;
        turn_request(&relay->turn);
    }
}

static void step(void *user)
{
    struct relay *relay = user;
    if (relay->has_ended) {
        if (relay->end == RELAY_MALFORMED)
            log_message(LOG_WARNING, "a worker wrote a malformed record; its stream was closed");
        relay->request.on_end(relay->end, relay->answer, relay->request.user);
        return;
    }
    relay->paused = !connection_has_stream_room(relay->request.connection);
    if (relay->paused)
        return;
    ssize_t size = read(relay->fd, buffer_reserve(&relay->input, READ_BYTES), READ_BYTES);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        event_add(relay->reader, NULL);
    else
        take_input(relay, size > 0 ? size : 0);
}

static void on_readable(evutil_socket_t fd, short events, void *user)
{
    struct relay *relay = user;
    turn_request(&relay->turn);
}

struct relay *relay_new(const struct relay_request *request, int fd)
{
    struct relay *relay = xmalloc(sizeof(*relay));
    *relay = (struct relay){
        .request = *request,
        .fd = fd,
        .end = RELAY_CUT_SHORT,
        .answer = evbuffer_new(),
        .reader = event_new(request->connection->server->loop, fd, EV_READ, on_readable, relay),
    };
    turn_init(&relay->turn, &request->connection->server->turns, request->connection->peer.user.uid,
              step, relay);
    if (request->run)
        run_ref(request->run);
    event_add(relay->reader, NULL);
    LIST_INSERT_HEAD(&request->connection->server->relays, relay, link);
    return relay;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    LIST_REMOVE(relay, link);
    turn_done(&relay->turn);
    errand_abandon(relay->errand);
    evbuffer_free(relay->answer);
    event_free(relay->reader);
    close(relay->fd);
    buffer_done(&relay->input);
    run_unref(relay->request.run);
    free(relay);
}

void relays_count_memory(struct server *server)
{
    const struct relay *relay;
    LIST_FOREACH (relay, &server->relays, link) {
        size_t unsent = evbuffer_get_length(relay->request.connection->output);
        if (relay->request.run)
            relay->request.run->memory.relayed +=
                relay->input.length + MIN(relay->latest_length, unsent);
    }
}

void relays_resume(const struct connection *connection)
{
    struct relay *relay;
    LIST_FOREACH (relay, &connection->server->relays, link) {
        if (relay->paused && relay->request.connection == connection) {
            relay->paused = false;
            turn_request(&relay->turn);
        }
    }
}
