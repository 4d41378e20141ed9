#include "daemon/server/rpc/listener.h"

#include "daemon/server/access/access.h"
#include "daemon/server/access/quota.h"
#include "daemon/server/loop/log.h"
#include "daemon/server/rpc/call.h"
#include "daemon/server/rpc/passing.h"
#include "daemon/server/rpc/serve.h"

#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

/* Connections over the limit that may wait to be told so; the oldest then makes way. */
#define REFUSALS_MAX 64
#define ACCEPT_PAUSE (250 * MILLISECOND)
/* A newcomer waits behind at most this many. kperfd.socket has the same. */
#define BACKLOG 512

static const struct connection_handler refusing_handler;

static int check_quota(struct server *server, const struct peer *peer, struct error *error)
{
    struct quota_count count = {0};
    const struct connection *each;
    LIST_FOREACH (each, &server->connections, link) {
        count.total += each->handler != &refusing_handler;
        count.own += each->handler != &refusing_handler && each->peer.user.uid == peer->user.uid;
    }
    return quota_check_connection(&server->policy, !access_is_privileged(&server->policy, peer),
                                  count, error);
}

static void explain_refusal(const struct connection *connection, struct error *error)
{
    if (check_quota(connection->server, &connection->peer, error) == 0)
        error_format(error, ERROR_LIMIT_EXCEEDED,
                     "there were too many connections when this one was made; connect again");
}

/* The refusal answers the first request, because that shows which framing the client reads. */
static void refuse_call(struct call *call)
{
    struct error error;
    explain_refusal(call->connection, &error);
    call->connection->input_ended = true;
    call_fail(call, &error);
}

static void ignore_connection(struct connection *connection)
{
}

static const struct connection_handler refusing_handler = {refuse_call, ignore_connection,
                                                           ignore_connection};

static void make_room_for_refusal(struct listener *listener)
{
    size_t count = 0;
    struct connection *oldest = NULL;
    struct connection *connection;
    LIST_FOREACH (connection, &listener->server->connections, link) {
        if (connection->handler == &refusing_handler) {
            count++;
            oldest = connection;
        }
    }
    if (count < REFUSALS_MAX)
        return;
    struct error error;
    explain_refusal(oldest, &error);
    call_refuse(oldest, PROTOCOL_REFUSED, &error);
    evbuffer_write(oldest->output, oldest->output_fd);
    connection_close(oldest);
}

static void admit(struct listener *listener, int fd)
{
    /* Otherwise a read would drop a byte sent out of band, and close the descriptors with it. */
    setsockopt(fd, SOL_SOCKET, SO_OOBINLINE, &(int){1}, sizeof(int));
    struct peer peer;
    struct error error;
    if (peer_of_socket(fd, &peer) < 0) {
        passing_hang_up(listener->server->errands, fd, TURN_NO_USER);
    } else if (check_quota(listener->server, &peer, &error) < 0) {
        make_room_for_refusal(listener);
        connection_new(listener->server, fd, fd, &peer, &refusing_handler);
    } else {
        connection_identify(connection_new(listener->server, fd, fd, &peer, listener->handler));
    }
}

/* Without descriptors the socket stays readable, and the loop would spin. */
static void pause_accepting(struct listener *listener)
{
    if (!listener->accept_is_failing)
        log_message(LOG_WARNING, "new clients must wait: %s", strerror(errno));
    listener->accept_is_failing = true;
    struct timeval pause = duration_to_timeval(ACCEPT_PAUSE);
    event_add(listener->resume_timer, &pause);
}

static void accept_one(void *user)
{
    struct listener *listener = user;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0) {
        listener->accept_is_failing = false;
        admit(listener, fd);
        turn_request(&listener->turn);
    } else if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) {
        event_add(listener->watcher, NULL);
    } else {
        pause_accepting(listener);
    }
}

static void on_ready(evutil_socket_t fd, short events, void *user)
{
    struct listener *listener = user;
    turn_request(&listener->turn);
}

/* A socket that nobody answers was left by a daemon that was killed. */
static void remove_if_stale(const struct sockaddr_un *address)
{
    struct stat status;
    AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (lstat(address->sun_path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        connect(probe, (const struct sockaddr *)address, sizeof(*address)) < 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
}

static int listen_on_path(struct listener *listener, const char *path, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof(address.sun_path))
        return error_set(error, ERROR_INVALID_CONFIG, "a socket's path may have at most %zu bytes",
                         sizeof(address.sun_path) - 1);
    memcpy(address.sun_path, path, strlen(path));
    AUTO_FREE char *folder = xstrdup(path);
    mkdir(dirname(folder), 0755);
    remove_if_stale(&address);

    /* Anyone may connect; access is decided per request. */
    mode_t mask = umask(0111);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_bound = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0;
    umask(mask);
    if (!is_bound || listen(fd, BACKLOG) < 0)
        return error_from_errno(error, errno, "cannot listen on %s", path);
    listener->fd = take_fd(&fd);
    listener->socket_path = path;
    return 0;
}

static int adopt_systemds_socket(struct listener *listener, int n_passed, struct error *error)
{
    int fd = SD_LISTEN_FDS_START;
    if (n_passed != 1 || sd_is_socket_unix(fd, SOCK_STREAM, true, NULL, 0) <= 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "kperfd.socket must have one ListenStream= with a path, and Accept=no");
    evutil_make_socket_nonblocking(fd);
    listener->fd = fd;
    return 0;
}

int listener_start(struct listener *listener, const char *path, struct error *error)
{
    int n_passed = path ? 0 : sd_listen_fds(true);
    int result = n_passed > 0 ? adopt_systemds_socket(listener, n_passed, error)
                              : listen_on_path(listener, path ?: PROTOCOL_DEFAULT_SOCKET, error);
    if (result < 0)
        return result;
    turn_init(&listener->turn, &listener->server->turns, TURN_NO_USER, accept_one, listener);
    listener->watcher =
        event_new(listener->server->loop, listener->fd, EV_READ, on_ready, listener);
    listener->resume_timer = evtimer_new(listener->server->loop, on_ready, listener);
    event_add(listener->watcher, NULL);
    return 0;
}

void listener_serve_stdio(struct listener *listener)
{
    struct peer peer = peer_like_us(getppid());
    /* A terminal's flags are shared with the shell, so it is left blocking. */
    if (!isatty(STDOUT_FILENO))
        evutil_make_socket_nonblocking(STDOUT_FILENO);
    connection_new(listener->server, STDIN_FILENO, STDOUT_FILENO, &peer, listener->handler)
        ->ends_daemon = true;
}

void listener_stop(struct listener *listener)
{
    if (!listener->watcher)
        return;
    turn_done(&listener->turn);
    event_free(TAKE(listener->watcher));
    event_free(TAKE(listener->resume_timer));
    close_fd(&listener->fd);
    if (listener->socket_path)
        unlink(TAKE(listener->socket_path));
}

void listener_close_connections(struct listener *listener)
{
    while (!LIST_EMPTY(&listener->server->connections))
        connection_close(LIST_FIRST(&listener->server->connections));
}
