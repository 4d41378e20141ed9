#include "client/lib/transport.h"

#include "build_config.h"
#include "proto/util/file.h"

#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>

int transport_connect(const char *path, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof(address.sun_path))
        return error_set(error, ERROR_INVALID_CONFIG, "a socket's path may have at most %zu bytes",
                         sizeof(address.sun_path) - 1);
    memcpy(address.sun_path, path, strlen(path));
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
        return error_from_errno(
            error, errno, "cannot reach kperfd at %s (start it there, or use --embedded)", path);
    return take_fd(&fd);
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
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    int result = spawn(path, theirs, daemon);
    return result < 0 ? error_from_errno(error, result, "cannot start %s", path) : take_fd(&ours);
}
