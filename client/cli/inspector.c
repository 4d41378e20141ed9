#include "client/cli/inspector.h"

#include "build_config.h"
#include "proto/base/file.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#define INSPECTOR "kperfd-inspector"

static int spawn(char **arguments, int output, int errors, pid_t *inspector)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    /* Its children read the target's files, so it gets none of the user's variables. */
    int result = posix_spawn(inspector, arguments[0], &actions, NULL, arguments, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return -result;
}

int inspector_run(char **arguments, int output, struct error *error)
{
    AUTO_FREE char *path = file_find_program(
        INSPECTOR, (const char *const[]){"../daemon", KPERF_HELPERS_FROM_BIN, NULL});
    if (!path)
        return error_set(error, ERROR_INTERNAL, "cannot find " INSPECTOR "; reinstall kperfd");
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_from_errno(error, errno, "cannot start %s", path);
    AUTO_CLOSE int errors = ends[0];
    pid_t inspector = 0;
    fflush(stdout);
    arguments[0] = path;
    int result = spawn(arguments, output, ends[1], &inspector);
    arguments[0] = NULL;
    close(ends[1]);
    if (result < 0)
        return error_from_errno(error, result, "cannot start %s", path);

    AUTO_BUFFER struct buffer message = {0};
    file_read_fd(errors, ERROR_MESSAGE_MAX, &message);
    close_fd(&errors);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(inspector, &status, 0));
    if (WIFSIGNALED(status))
        return error_set(error, ERROR_INTERNAL, INSPECTOR " died: %s", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == 0)
        return 0;
    const char *text = buffer_string(&message);
    return error_set(error, WEXITSTATUS(status), "%.*s", (int)strcspn(text, "\n"), text);
}
