#include "daemon/session/helper.h"

#include "build_config.h"
#include "daemon/daemon.h"
#include "daemon/link/proc.h"
#include "daemon/log.h"
#include "proto/util/duration.h"
#include "proto/util/file.h"
#include "proto/util/text.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/pidfd.h>
#include <sys/queue.h>
#include <sys/wait.h>

struct helper {
    LIST_ENTRY(helper) link; /* once it is dismissed */
    pid_t pid;
    int pidfd;
    int status; /* its file in /proc */
    int channel;
    struct event *reader;
    helper_callback *callback;
    void *user;
};

static LIST_HEAD(, helper) dismissed;

static void on_readable(evutil_socket_t fd, short events, void *user)
{
    static struct message message;
    struct helper *helper = user;
    int received = channel_receive(fd, &message, false);
    if (received > 0)
        close_fd(&message.fd);
    if (received < 0)
        event_del(helper->reader);
    if (received != 0)
        helper->callback(received > 0 ? &message : NULL, helper->user);
}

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

static int spawn(char *path, const int fds[HELPER_FD_END - HELPER_FD_CONTROL], pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* Copies above the numbers that they will get cannot be overwritten on the way. */
    int copies[HELPER_FD_END - HELPER_FD_CONTROL];
    for (int i = 0; i < (int)ARRAY_LENGTH(copies); i++) {
        copies[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, HELPER_FD_END);
        posix_spawn_file_actions_adddup2(&actions, copies[i], HELPER_FD_CONTROL + i);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, HELPER_FD_END);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);

    /* In its own group, a Ctrl-C meant for a daemon in a terminal does not reach it first. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    AUTO_FREE char **environment = environment_new();
    int result = posix_spawn(pid, path, &actions, &attributes, (char *[]){path, NULL}, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 0; i < ARRAY_LENGTH(copies); i++)
        close_fd(&copies[i]);
    return -result;
}

int helper_spawn(const char *program, int capture_fd, int files_fd, helper_callback *callback,
                 void *user, struct helper **result, struct error *error)
{
    AUTO_FREE char *path =
        file_find_program(program, (const char *const[]){".", KPERF_HELPERS_FROM_BIN, NULL});
    if (!path)
        return error_set(error, ERROR_INTERNAL, "cannot find %s; reinstall kperfd", program);
    int ends[2];
    int code = channel_pair(ends);
    if (code < 0)
        return error_from_errno(error, code, "cannot start %s", program);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = 0;
    code = spawn(path, (const int[]){theirs, capture_fd, files_fd}, &pid);
    if (code < 0)
        return error_from_errno(error, code, "cannot start %s", path);

    evutil_make_socket_nonblocking(ours);
    struct helper *helper = xmalloc(sizeof(*helper));
    *helper = (struct helper){
        .pid = pid,
        .pidfd = pidfd_open(pid, 0),
        .reader = event_new(daemon_loop, ours, EV_READ | EV_PERSIST, on_readable, helper),
        .callback = callback,
        .user = user,
    };
    helper->status = proc_open_status(helper->pidfd);
    helper->channel = take_fd(&ours);
    event_add(helper->reader, NULL);
    *result = helper;
    return 0;
}

void helper_free(struct helper *helper)
{
    if (!helper)
        return;
    pidfd_send_signal(helper->pidfd, SIGKILL, NULL, 0);
    event_free(helper->reader);
    close(helper->channel);
    close_fd(&helper->pidfd);
    close_fd(&helper->status);
    free(helper);
}

static void on_grace_over(evutil_socket_t pidfd, short events, void *user)
{
    struct helper *helper = user;
    LIST_REMOVE(helper, link);
    helper_free(helper);
}

void helper_dismiss(struct helper *helper)
{
    if (!helper)
        return;
    pidfd_send_signal(helper->pidfd, SIGTERM, NULL, 0);
    pidfd_send_signal(helper->pidfd, SIGCONT, NULL, 0);
    event_free(helper->reader);
    helper->reader = event_new(daemon_loop, helper->pidfd, EV_READ, on_grace_over, helper);
    struct timeval grace = duration_to_timeval(HELPER_GRACE);
    event_add(helper->reader, &grace);
    LIST_INSERT_HEAD(&dismissed, helper, link);
}

int helper_channel(const struct helper *helper)
{
    return helper ? helper->channel : -1;
}

pid_t helper_pid(const struct helper *helper)
{
    return helper->pid;
}

uint64_t helper_memory(const struct helper *helper)
{
    return helper ? proc_read_memory(helper->status) : 0;
}

static void reap(int options)
{
    int status = 0;
    for (pid_t pid; (pid = TEMP_FAILURE_RETRY(waitpid(-1, &status, options))) > 0;)
        if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
            log_message(LOG_WARNING, "helper %d died: %s", pid, strsignal(WTERMSIG(status)));
}

void helpers_reap(void)
{
    reap(WNOHANG);
}

void helpers_wait(void)
{
    while (!LIST_EMPTY(&dismissed))
        event_base_loop(daemon_loop, EVLOOP_ONCE);
    reap(0);
}
