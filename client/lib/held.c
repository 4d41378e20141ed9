#include "client/lib/held.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* The parent's handlers must not run in a copy of it. */
static void drop_handlers(void)
{
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            signal(number, SIG_DFL);
}

/* The gate closes on exec. If exec fails, its errno comes back through it. */
static _Noreturn void run_child(int gate, char *const *command, kperf_prepare_callback *prepare,
                                void *user)
{
    char go = 0;
    drop_handlers();
    if (TEMP_FAILURE_RETRY(read(gate, &go, sizeof(go))) == sizeof(go)) {
        if (prepare)
            prepare(user);
        execvp(command[0], command);
        int number = errno;
        send(gate, &number, sizeof(number), MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILURE);
}

int held_start(struct held *held, char *const *command, kperf_prepare_callback *prepare, void *user,
               struct error *error)
{
    int ends[2];
    if (held->pid > 0)
        return error_set(error, ERROR_BUSY, "%s is still held; release it first", held->name);
    if (!command || !command[0])
        return error_set(error, ERROR_INVALID_CONFIG, "the command is empty; name a program");
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(error, errno, "cannot start %s", command[0]);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_from_errno(error, errno, "cannot start %s", command[0]);
    if (pid == 0) {
        close(ours);
        run_child(theirs, command, prepare, user);
    }
    *held = (struct held){pid, take_fd(&ours), xstrdup(command[0])};
    return pid;
}

static void forget(struct held *held)
{
    close(held->gate);
    free(held->name);
    *held = (struct held){0};
}

int held_release(struct held *held, struct error *error)
{
    int number = 0;
    if (held->pid == 0)
        return error_set(error, ERROR_NOT_FOUND, "no command is held; call kperf_launch()");
    send(held->gate, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(held->gate, &number, sizeof(number))) != sizeof(number)) {
        forget(held);
        return 0;
    }
    if (number == ENOENT)
        error_format(error, ERROR_NOT_FOUND, "%s: command not found; check its name and $PATH",
                     held->name);
    else
        error_format_errno(error, number, "cannot run %s", held->name);
    held_done(held);
    return error_code(error);
}

void held_done(struct held *held)
{
    if (held->pid == 0)
        return;
    /* If someone else has waited for it, its pid may be another's by now. */
    if (waitpid(held->pid, NULL, WNOHANG) == 0 && kill(held->pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(held->pid, NULL, 0));
    forget(held);
}
