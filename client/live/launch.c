#include "client/live/launch.h"

#include "client/cli/signals.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* The gate closes on exec. If exec fails, its errno comes back through it. */
static _Noreturn void run_child(int gate, char *const *command, bool diverts_output)
{
    char go = 0;
    if (TEMP_FAILURE_RETRY(read(gate, &go, sizeof(go))) == sizeof(go)) {
        if (diverts_output)
            dup2(STDERR_FILENO, STDOUT_FILENO);
        signals_restore();
        execvp(command[0], command);
        int number = errno;
        send(gate, &number, sizeof(number), MSG_NOSIGNAL);
    }
    _exit(EXIT_NOT_FOUND);
}

int launch_hold(struct launch *launch, char *const *command, bool diverts_output,
                struct error *error)
{
    if (diverts_output && fcntl(STDERR_FILENO, F_GETFD) != 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "standard output is taken and standard error is closed, so the command's "
                         "output has nowhere to go; name a file for ours");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(error, errno, "cannot start %s", command[0]);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_from_errno(error, errno, "cannot start %s", command[0]);
    if (pid == 0) {
        close(ours);
        run_child(theirs, command, diverts_output);
    }
    *launch = (struct launch){.pid = pid, .gate = take_fd(&ours), .command = command};
    signals_pass_to(pid);
    return 0;
}

static bool collect(struct launch *launch, int options)
{
    int status = 0;
    if (launch->pid > 0 && TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, options)) > 0) {
        launch->pid = 0;
        signals_pass_to(0);
        launch->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return launch->pid == 0;
}

int launch_release(struct launch *launch, struct error *error)
{
    AUTO_CLOSE int gate = take_fd(&launch->gate);
    int number = 0;
    send(gate, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(gate, &number, sizeof(number))) != sizeof(number))
        return 0;
    collect(launch, 0);
    launch->status = number == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    if (number == ENOENT)
        return error_set(error, ERROR_NOT_FOUND, "%s: command not found; check its name and $PATH",
                         launch->command[0]);
    return error_from_errno(error, number, "cannot run %s", launch->command[0]);
}

bool launch_poll(struct launch *launch)
{
    return collect(launch, WNOHANG);
}

void launch_done(struct launch *launch)
{
    if (launch->pid > 0 && launch->gate >= 0) {
        kill(launch->pid, SIGKILL);
        close_fd(&launch->gate);
        collect(launch, 0);
    }
}
