#include "daemon/server/rpc/listener.h"

#include "daemon/server/access/quota.h"
#include "daemon/server/daemon.h"
#include "daemon/server/loop/log.h"
#include "daemon/server/rpc/call.h"
#include "daemon/server/rpc/passing.h"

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

static int listener = -1;
static struct event *watcher;
static struct event *resume_timer;
static struct turn turn;
static const char *socket_path; /* null if the socket is not ours to remove */
static const struct connection_handler *serving_handler;
static bool accept_is_failing;

static void explain_refusal(const struct connection *connection, struct error *error)
{
    if (quota_check_connection(&connection->peer, serving_handler, error) == 0)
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

static void make_room_for_refusal(void)
{
    size_t count = 0;
    struct connection *oldest = NULL;
    struct connection *connection;
    LIST_FOREACH (connection, &connections, link) {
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

static void admit(int fd)
{
    /* Otherwise a read would drop a byte sent out of band, and close the descriptors with it. */
    setsockopt(fd, SOL_SOCKET, SO_OOBINLINE, &(int){1}, sizeof(int));
    struct peer peer;
    struct error error;
    if (peer_of_socket(fd, &peer) < 0) {
        passing_hang_up(fd, TURN_NO_USER);
    } else if (quota_check_connection(&peer, serving_handler, &error) < 0) {
        make_room_for_refusal();
        connection_new(fd, fd, &peer, &refusing_handler);
    } else {
        connection_identify(connection_new(fd, fd, &peer, serving_handler));
    }
}

/* Without descriptors the socket stays readable, and the loop would spin. */
static void pause_accepting(void)
{
    if (!accept_is_failing)
        log_message(LOG_WARNING, "new clients must wait: %s", strerror(errno));
    accept_is_failing = true;
    struct timeval pause = duration_to_timeval(ACCEPT_PAUSE);
    event_add(resume_timer, &pause);
}

static void accept_one(void *unused)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0) {
        accept_is_failing = false;
        admit(fd);
        turn_request(&turn);
    } else if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) {
        event_add(watcher, NULL);
    } else {
        pause_accepting();
    }
}

static void on_ready(evutil_socket_t fd, short events, void *unused)
{
    turn_request(&turn);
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

static int listen_on_path(const char *path, struct error *error)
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
    listener = take_fd(&fd);
    socket_path = path;
    return 0;
}

static int adopt_systemds_socket(int n_passed, struct error *error)
{
    int fd = SD_LISTEN_FDS_START;
    if (n_passed != 1 || sd_is_socket_unix(fd, SOCK_STREAM, true, NULL, 0) <= 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "kperfd.socket must have one ListenStream= with a path, and Accept=no");
    evutil_make_socket_nonblocking(fd);
    listener = fd;
    return 0;
}

int listener_start(const char *path, const struct connection_handler *handler, struct error *error)
{
    int n_passed = path ? 0 : sd_listen_fds(true);
    int result = n_passed > 0 ? adopt_systemds_socket(n_passed, error)
                              : listen_on_path(path ?: PROTOCOL_DEFAULT_SOCKET, error);
    if (result < 0)
        return result;
    serving_handler = handler;
    turn_init(&turn, TURN_NO_USER, accept_one, NULL);
    watcher = event_new(daemon_loop, listener, EV_READ, on_ready, NULL);
    resume_timer = evtimer_new(daemon_loop, on_ready, NULL);
    event_add(watcher, NULL);
    return 0;
}

int listener_serve_stdio(const struct connection_handler *handler)
{
    struct peer peer = peer_like_us(getppid());
    /* A terminal's flags are shared with the shell, so it is left blocking. */
    if (!isatty(STDOUT_FILENO))
        evutil_make_socket_nonblocking(STDOUT_FILENO);
    connection_new(STDIN_FILENO, STDOUT_FILENO, &peer, handler)->ends_daemon = true;
    return 0;
}

void listener_stop(void)
{
    if (listener < 0)
        return;
    turn_done(&turn);
    event_free(TAKE(watcher));
    event_free(TAKE(resume_timer));
    close_fd(&listener);
    if (socket_path)
        unlink(TAKE(socket_path));
}

void listener_close_connections(void)
{
    while (!LIST_EMPTY(&connections))
        connection_close(LIST_FIRST(&connections));
}
