#include "kperf/client.h"

#include "client/lib/held.h"
#include "client/lib/transport.h"
#include "proto/base/descriptor.h"
#include "proto/base/json/tree.h"
#include "proto/wire/framing.h"
#include "proto/wire/protocol.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define READ_BYTES (256 * KIB)

struct kperf_client {
    int fd;
    pid_t private_daemon;
    struct framing framing;
    struct error error;
    uint64_t last_id;
    char *reply; /* to the call under way, once it has come */
    kperf_record_callback *on_record;
    void *record_user;
    kperf_notification_callback *on_notification;
    void *notification_user;
    struct waiter waiter;
    struct held held;
};

struct kperf_client *kperf_client_new(void)
{
    struct kperf_client *client = xcalloc(1, sizeof(*client));
    client->fd = -1;
    client->framing = (struct framing){.style = FRAMING_LINES, .message_max = PROTOCOL_REPLY_MAX};
    return client;
}

void kperf_client_free(struct kperf_client *client)
{
    if (!client)
        return;
    held_done(&client->held);
    /* A forked child may hold a copy of the descriptor, so closing alone would not be seen. */
    shutdown(client->fd, SHUT_RDWR);
    close_fd(&client->fd);
    if (client->private_daemon > 0)
        transport_reap(client->private_daemon, &client->waiter);
    framing_done(&client->framing);
    free(client->reply);
    free(client);
}

static int check_unconnected(struct kperf_client *client)
{
    return client->fd < 0 ? 0 : error_set(&client->error, ERROR_BUSY, "already connected");
}

int kperf_connect_private(struct kperf_client *client)
{
    if (check_unconnected(client) < 0)
        return error_code(&client->error);
    client->fd = transport_spawn(&client->private_daemon, &client->error);
    return client->fd < 0 ? client->fd : 0;
}

int kperf_connect(struct kperf_client *client, const char *socket_path)
{
    if (check_unconnected(client) < 0)
        return error_code(&client->error);
    const char *variable = secure_getenv("KPERF_SOCKET");
    const char *named = socket_path ?: variable && variable[0] ? variable : NULL;
    client->fd =
        transport_connect(named ?: PROTOCOL_DEFAULT_SOCKET, &client->waiter, &client->error);
    if (client->fd < 0 && !named && transport_is_absent(&client->error))
        return kperf_connect_private(client);
    return client->fd < 0 ? client->fd : 0;
}

void kperf_on_record(struct kperf_client *client, kperf_record_callback *callback, void *user)
{
    client->on_record = callback;
    client->record_user = user;
}

void kperf_on_notification(struct kperf_client *client, kperf_notification_callback *callback,
                           void *user)
{
    client->on_notification = callback;
    client->notification_user = user;
}

void kperf_on_wait(struct kperf_client *client, kperf_wait_callback *callback, void *user)
{
    client->waiter = (struct waiter){callback, user};
}

static void deliver_records(const struct kperf_client *client, struct span params)
{
    AUTO_BUFFER struct buffer storage = {0};
    const char *session = span_string(span_member(params, "session"), &storage) ?: "";
    struct span record;
    struct span_cursor cursor = span_enter(span_member_to_end(params, "records"));
    while (client->on_record && span_next_element(&cursor, &record))
        client->on_record(session, record.text, record.length, client->record_user);
}

static void on_message(struct kperf_client *client, struct span message)
{
    struct span method = span_member(message, "method");
    if (span_is(method, "stream.records")) {
        deliver_records(client, span_member_to_end(message, "params"));
    } else if (!method.text) {
        free(client->reply);
        client->reply = xstrndup(message.text, message.length);
    } else if (client->on_notification) {
        AUTO_BUFFER struct buffer name = {0};
        struct span params = span_member(message, "params");
        client->on_notification(span_string(method, &name) ?: "", params.text, params.length,
                                client->notification_user);
    }
}

static int connection_lost(struct kperf_client *client)
{
    return error_set(&client->error, ERROR_INTERNAL,
                     "the connection to kperfd was lost: it was stopped, killed or restarted");
}

/* A late reply would be taken for that of the next call, so there can be none. */
static int give_up(struct kperf_client *client)
{
    shutdown(client->fd, SHUT_RDWR);
    error_format(&client->error, ERROR_INTERNAL, "gave up waiting for kperfd");
    return -ECANCELED;
}

int kperf_process(struct kperf_client *client, int timeout_ms)
{
    if (client->fd < 0)
        return error_set(&client->error, ERROR_NOT_FOUND, "not connected; call kperf_connect()");
    int n_ready = poll(&(struct pollfd){.fd = client->fd, .events = POLLIN}, 1, timeout_ms);
    if (n_ready < 0 && errno != EINTR)
        return error_from_errno(&client->error, errno, "cannot wait for kperfd");
    if (n_ready <= 0)
        return 0;
    struct buffer *input = &client->framing.input;
    ssize_t size =
        TEMP_FAILURE_RETRY(read(client->fd, buffer_reserve(input, READ_BYTES), READ_BYTES));
    if (size <= 0)
        return connection_lost(client);
    input->length += size;

    struct span message;
    int result;
    while ((result = framing_next(&client->framing, &message, &client->error)) > 0)
        on_message(client, message);
    return result;
}

static int send_line(struct kperf_client *client, const char *line, int fd)
{
    for (size_t sent = 0, length = strlen(line); sent < length;) {
        ssize_t size = descriptor_send(client->fd, line + sent, length - sent, sent == 0 ? fd : -1,
                                       MSG_DONTWAIT);
        /* The daemon may have said why it closed; reading will find that, or the end. */
        if (size == -EPIPE || size == -ECONNRESET || client->fd < 0)
            return 0;
        if (size < 0 && size != -EAGAIN)
            return error_from_errno(&client->error, (int)size, "cannot send to kperfd");
        if (size >= 0)
            sent += size;
        else if (waiter_gives_up(&client->waiter))
            return give_up(client);
        else
            poll(&(struct pollfd){.fd = client->fd, .events = POLLOUT}, 1, WAIT_SLICE_MS);
    }
    return 0;
}

static int send_request(struct kperf_client *client, const char *method, const char *params, int fd)
{
    AUTO_TREE json_object *request = json_object_new_object();
    json_object *parsed = NULL;
    if (params && tree_parse(params, strlen(params), TREE_AS_SAVED, &parsed, &client->error) < 0)
        return error_code(&client->error);
    tree_set_string(request, "jsonrpc", "2.0");
    tree_set_uint(request, "id", ++client->last_id);
    tree_set_string(request, "method", method);
    if (parsed)
        json_object_object_add(request, "params", parsed);

    AUTO_FREE char *line = xasprintf("%s\n", tree_text(request));
    return send_line(client, line, fd);
}

int kperf_call(struct kperf_client *client, const char *method, const char *params, char **result)
{
    return kperf_call_with_fd(client, method, params, -1, result);
}

int kperf_call_with_fd(struct kperf_client *client, const char *method, const char *params, int fd,
                       char **result)
{
    int code = send_request(client, method, params, fd);
    while (code == 0 && !client->reply) {
        code = kperf_process(client, client->waiter.callback ? WAIT_SLICE_MS : -1);
        if (code == 0 && !client->reply && waiter_gives_up(&client->waiter))
            code = give_up(client);
    }
    AUTO_FREE char *text = TAKE(client->reply);
    if (!text)
        return code;

    struct span reply = {text, strlen(text)};
    /* It is the last member, and may nest too deeply to be skipped. */
    struct span value = span_member_to_end(reply, "result");
    const char *end = value.text ? strrchr(value.text, '}') : NULL;
    if (end) {
        if (result)
            *result = xstrndup(value.text, end - value.text);
        return 0;
    }
    AUTO_BUFFER struct buffer storage = {0};
    struct span failure = span_member(reply, "error");
    enum error_kind kind = error_kind_from_name(
        span_string(span_member(span_member(failure, "data"), "name"), &storage));
    return error_set(&client->error, kind, "%s",
                     span_string(span_member(failure, "message"), &storage) ?: "malformed reply");
}

int kperf_fd(const struct kperf_client *client)
{
    return client->fd;
}

int kperf_launch(struct kperf_client *client, char *const *command, kperf_prepare_callback *prepare,
                 void *user)
{
    return held_start(&client->held, command, prepare, user, &client->error);
}

int kperf_release(struct kperf_client *client)
{
    return held_release(&client->held, &client->error);
}

const char *kperf_error_name(const struct kperf_client *client)
{
    return error_name(client->error.kind);
}

const char *kperf_error_message(const struct kperf_client *client)
{
    return client->error.message;
}
