#include "daemon/rpc/listener.h"

#include "daemon/daemon.h"
#include "daemon/rpc/call.h"

#include <event2/listener.h>
#include <libgen.h>
#include <sys/stat.h>
#include <sys/un.h>

static struct evconnlistener *listener;
static const char *socket_path;

static void on_accept(struct evconnlistener *source, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *handler)
{
    size_t count = 0;
    const struct connection *connection;
    LIST_FOREACH (connection, &connections, link)
        count++;
    struct peer peer;
    if (count >= CONNECTIONS_MAX || peer_of_socket(fd, &peer) < 0)
        close(fd);
    else
        connection_new(fd, fd, &peer, handler);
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

int listener_start(const char *path, const struct connection_handler *handler, struct error *error)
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
    listener = evconnlistener_new_bind(daemon_loop, on_accept, (void *)handler,
                                       LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, -1,
                                       (struct sockaddr *)&address, sizeof(address));
    umask(mask);
    if (!listener)
        return error_from_errno(error, errno, "cannot listen on %s", path);
    socket_path = path;
    return 0;
}

int listener_serve_stdio(const struct connection_handler *handler)
{
    struct peer peer = peer_of_parent();
    /* A terminal's flags are shared with the shell, so it is left blocking. */
    if (!isatty(STDOUT_FILENO))
        evutil_make_socket_nonblocking(STDOUT_FILENO);
    connection_new(STDIN_FILENO, STDOUT_FILENO, &peer, handler)->ends_daemon = true;
    return 0;
}

void listener_stop(void)
{
    if (listener)
        evconnlistener_free(TAKE(listener));
    if (socket_path)
        unlink(socket_path);
    while (!LIST_EMPTY(&connections))
        connection_close(LIST_FIRST(&connections));
}
