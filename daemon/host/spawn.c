#include "daemon/host/spawn.h"

#include "build_config.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

/* A helper gets only the variables that concern it; a private daemon has its user's secrets. */
static char **environment_new(void)
{
    static const char *const prefixes[] = {"KPERF_",
                                           "LD_LIBRARY_PATH=", "ASAN_OPTIONS=", "UBSAN_OPTIONS="};
    char **kept = NULL;
    size_t count = 0;
    size_t capacity = 0;
    for (char **variable = environ; *variable; variable++)
        ARRAY_FOREACH (prefix, prefixes, ARRAY_LENGTH(prefixes))
            if (text_after(*variable, *prefix))
                *ARRAY_PUSH(kept, count, capacity) = *variable;
    *ARRAY_PUSH(kept, count, capacity) = NULL;
    return kept;
}

static int spawn(char *path, const int fds[SPAWN_FD_COUNT], pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int count = 0;
    for (; count < SPAWN_FD_COUNT && fds[count] >= 0; count++)
        posix_spawn_file_actions_adddup2(&actions, fds[count], SPAWN_FD_FIRST + count);
    posix_spawn_file_actions_addclosefrom_np(&actions, SPAWN_FD_FIRST + count);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);

    /* In its own group, a Ctrl-C meant for a daemon in a terminal does not reach it first. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    sigset_t blocked;
    sigemptyset(&blocked);
    posix_spawnattr_setsigmask(&attributes, &blocked);

    AUTO_FREE char **environment = environment_new();
    int result = posix_spawn(pid, path, &actions, &attributes, (char *[]){path, NULL}, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -result;
}

int spawn_helper(const char *program, const int fds[SPAWN_FD_COUNT], pid_t *pid,
                 struct error *error)
{
    AUTO_FREE char *path =
        file_find_program(program, (const char *const[]){".", KPERF_HELPERS_FROM_BIN, NULL});
    if (!path)
        return error_set(error, ERROR_INTERNAL, "cannot find %s; reinstall kperfd", program);
    int result = spawn(path, fds, pid);
    return result < 0 ? error_from_errno(error, result, "cannot start %s", path) : 0;
}
