#include "client/lib/transport.h"

#include "build_config.h"
#include "proto/base/duration.h"
#include "proto/base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

/* In a program that has closed a standard stream, whatever it prints would go to the socket. */
static int above_standard_streams(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    AUTO_CLOSE int low = fd;
    return fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static void set_send_timeout(int fd, uint64_t duration)
{
    struct timeval timeout = duration_to_timeval(duration);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

/* It blocks while the daemon's backlog is full. On a Unix socket it can simply be tried again. */
static int connect_patiently(int fd, const struct sockaddr_un *address, const struct waiter *waiter)
{
    set_send_timeout(fd, WAIT_SLICE_MS * MILLISECOND);
    while (connect(fd, (const struct sockaddr *)address, sizeof(*address)) < 0) {
        if (errno != EINTR && errno != EAGAIN)
            return -errno;
        if (waiter_gives_up(waiter))
            return -ECANCELED;
    }
    set_send_timeout(fd, 0);
    return 0;
}

int transport_connect(const char *path, const struct waiter *waiter, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof(address.sun_path))
        return error_set(error, ERROR_INVALID_CONFIG, "a socket's path may have at most %zu bytes",
                         sizeof(address.sun_path) - 1);
    memcpy(address.sun_path, path, strlen(path));
    AUTO_CLOSE int fd = above_standard_streams(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    int result = fd < 0 ? -errno : connect_patiently(fd, &address, waiter);
    if (result == 0)
        return take_fd(&fd);
    error_format_errno(error, result,
                       "cannot reach kperfd at %s (start it there, or use --embedded)", path);
    return result == -ECANCELED ? result : error_code(error);
}

bool transport_is_absent(const struct error *error)
{
    return error->kind == ERROR_NOT_FOUND;
}

static int spawn(char *path, int fd, pid_t *daemon)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);
    if (fcntl(STDERR_FILENO, F_GETFD) != 0)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

    int result = posix_spawn(daemon, path, &actions, &attributes, (char *[]){path, "--stdio", NULL},
                             environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -result;
}

int transport_spawn(pid_t *daemon, struct error *error)
{
    AUTO_FREE char *path =
        file_find_program("kperfd", (const char *const[]){".", "../daemon", NULL})
            ?: xstrdup(KPERF_BIN_FOLDER "/kperfd");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(error, errno, "cannot start a private kperfd");
    AUTO_CLOSE int ours = above_standard_streams(ends[0]);
    AUTO_CLOSE int theirs = above_standard_streams(ends[1]);
    int result = ours < 0 || theirs < 0 ? -EMFILE : spawn(path, theirs, daemon);
    return result < 0 ? error_from_errno(error, result, "cannot start %s", path) : take_fd(&ours);
}

/* A stopped daemon is continued, so that it can end its helpers. No other is sent the signal, which
 * would cancel the stop that a debugger waits for as it attaches. */
static void continue_if_stopped(int pidfd)
{
    siginfo_t stop = {0};
    if (waitid(P_PIDFD, pidfd, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid != 0)
        pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
}

void transport_reap(pid_t daemon, const struct waiter *waiter)
{
    /* Where SIGCHLD is ignored it may be gone already, and its pid given to another process. */
    if (waitpid(daemon, NULL, WNOHANG) != 0)
        return;
    AUTO_CLOSE int pidfd = pidfd_open(daemon, 0);
    while (pidfd >= 0 && poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, WAIT_SLICE_MS) <= 0) {
        continue_if_stopped(pidfd);
        if (waiter_gives_up(waiter) && pidfd_send_signal(pidfd, SIGKILL, NULL, 0) == 0)
            break;
    }
    TEMP_FAILURE_RETRY(waitpid(daemon, NULL, 0));
}
