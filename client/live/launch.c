#include "client/live/launch.h"

#include "client/cli/signals.h"
#include "client/cli/terminal.h"

#include <fcntl.h>
#include <sys/wait.h>

static void prepare(void *user)
{
    const struct launch *launch = user;
    if (launch->diverts_output)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    for (char **setting = launch->environment; setting && *setting; setting++)
        putenv(*setting);
    signals_restore();
}

static void set_child(struct launch *launch, pid_t pid)
{
    launch->pid = pid;
    signals_pass_to(pid);
}

int launch_hold(struct launch *launch, char *const *command, struct error *error)
{
    if (launch->diverts_output && fcntl(STDERR_FILENO, F_GETFD) != 0)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "standard output is taken and standard error is closed, so the command's "
                         "output has nowhere to go; name a file for ours");
    if (held_start(&launch->held, command, prepare, launch, error) < 0)
        return error_code(error);
    set_child(launch, launch->held.pid);
    return 0;
}

int launch_release(struct launch *launch, struct error *error)
{
    if (held_release(&launch->held, error) == 0)
        return 0;
    set_child(launch, 0);
    launch->status = error->kind == ERROR_NOT_FOUND ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return error_code(error);
}

bool launch_poll(struct launch *launch)
{
    int status = 0;
    if (launch->pid > 0 && TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, WNOHANG)) > 0) {
        set_child(launch, 0);
        launch->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return launch->pid == 0;
}

int launch_wait(struct launch *launch, bool must_end, bool is_cut_short, struct error *error)
{
    bool ends_it = launch->pid > 0 && must_end;
    if (ends_it)
        kill(launch->pid, SIGTERM);
    struct patience patience = {"the command to exit", .is_ordinary = is_cut_short};
    if (is_cut_short && !launch_poll(launch))
        terminal_say("the session is over; waiting for the command");
    while (!launch_poll(launch)) {
        if (!patience_lasts(&patience))
            return error_set(
                error, ERROR_BUSY,
                "the command has not exited, and runs on as process %d; end it with kill",
                launch->pid);
        signals_pause();
    }
    return ends_it && launch->status == 128 + SIGTERM ? EXIT_SUCCESS : launch->status;
}

void launch_done(struct launch *launch)
{
    if (launch->held.pid > 0)
        set_child(launch, 0);
    held_done(&launch->held);
}
