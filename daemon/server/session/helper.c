#include "daemon/server/session/helper.h"

#include "daemon/host/proc.h"
#include "daemon/host/spawn.h"
#include "daemon/server/loop/errand.h"
#include "daemon/server/loop/log.h"
#include "proto/base/duration.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/queue.h>
#include <sys/wait.h>

struct process {
    pid_t pid;
    int pidfd;
    int status; /* its file in /proc */
};

struct helper {
    struct server *server;
    LIST_ENTRY(helper) link; /* once it is dismissed */
    struct helper_request request;
    struct errand *launching;
    struct process process;
    int channel;
    struct event *reader;
};

struct launch {
    struct helper *helper;
    const char *program;
    int fds[SPAWN_FD_COUNT]; /* above the numbers that they will get */
    struct process process;
    struct error error;
};

static void on_readable(evutil_socket_t fd, short events, void *user)
{
    struct message message;
    struct helper *helper = user;
    int received = channel_receive(fd, &message, false);
    if (received > 0)
        close_fd(&message.fd);
    if (received < 0)
        event_del(helper->reader);
    if (received != 0)
        helper->request.on_message(received > 0 ? &message : NULL, helper->request.user);
}

static void launch_now(void *data)
{
    struct launch *launch = data;
    struct process *process = &launch->process;
    if (launch->error.kind != ERROR_NONE ||
        spawn_helper(launch->program, launch->fds, &process->pid, &launch->error) < 0)
        return;
    process->pidfd = pidfd_open(process->pid, 0);
    process->status = proc_open_status(process->pidfd);
}

static void process_kill(struct process *process)
{
    pidfd_send_signal(process->pidfd, SIGKILL, NULL, 0);
    close_fd(&process->pidfd);
    close_fd(&process->status);
}

static void finish_launch(void *data, bool is_abandoned)
{
    AUTO_FREE struct launch *launch = data;
    struct helper *helper = launch->helper;
    ARRAY_FOREACH (fd, launch->fds, ARRAY_LENGTH(launch->fds))
        close_fd(fd);
    if (is_abandoned) {
        process_kill(&launch->process);
        return;
    }
    helper->launching = NULL;
    helper->process = launch->process;
    event_add(helper->reader, NULL);
    helper->request.on_launched(launch->error.kind != ERROR_NONE ? &launch->error : NULL,
                                helper->request.user);
}

int helper_spawn(struct server *server, const struct helper_request *request,
                 struct helper **result, struct error *error)
{
    static const struct errand_kind launching = {launch_now, finish_launch};
    int ends[2];
    int code = channel_pair(ends);
    if (code < 0)
        return error_from_errno(error, code, "cannot start %s", request->program);
    AUTO_CLOSE int theirs = ends[1];
    evutil_make_socket_nonblocking(ends[0]);
    struct helper *helper = xmalloc(sizeof(*helper));
    *helper = (struct helper){
        .server = server,
        .request = *request,
        .process = {.pidfd = -1, .status = -1},
        .channel = ends[0],
        .reader = event_new(server->loop, ends[0], EV_READ | EV_PERSIST, on_readable, helper),
    };

    struct launch launch = {.helper = helper,
                            .program = request->program,
                            .fds = {theirs, request->capture_fd, request->files_fd},
                            .process = helper->process};
    ARRAY_FOREACH (fd, launch.fds, ARRAY_LENGTH(launch.fds))
        if (*fd >= 0 && (*fd = fcntl(*fd, F_DUPFD_CLOEXEC, HELPER_FD_END)) < 0)
            error_format_errno(&launch.error, errno, "cannot start %s", request->program);
    helper->launching =
        errand_begin(server->errands, &launching, request->uid, xcopy(&launch, sizeof(launch)));
    *result = helper;
    return 0;
}

void helper_free(struct helper *helper)
{
    if (!helper)
        return;
    errand_abandon(helper->launching);
    process_kill(&helper->process);
    event_free(helper->reader);
    close(helper->channel);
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
    if (!helper || helper->process.pidfd < 0) {
        helper_free(helper);
        return;
    }
    pidfd_send_signal(helper->process.pidfd, SIGTERM, NULL, 0);
    pidfd_send_signal(helper->process.pidfd, SIGCONT, NULL, 0);
    event_free(helper->reader);
    helper->reader =
        event_new(helper->server->loop, helper->process.pidfd, EV_READ, on_grace_over, helper);
    struct timeval grace = duration_to_timeval(HELPER_GRACE);
    event_add(helper->reader, &grace);
    LIST_INSERT_HEAD(&helper->server->dismissed, helper, link);
}

int helper_channel(const struct helper *helper)
{
    return helper ? helper->channel : -1;
}

pid_t helper_pid(const struct helper *helper)
{
    return helper->process.pid;
}

uint64_t helper_memory(const struct helper *helper)
{
    return helper ? proc_read_memory(helper->process.status) : 0;
}

static void reap(int options)
{
    int status = 0;
    for (pid_t pid; (pid = TEMP_FAILURE_RETRY(waitpid(-1, &status, options))) > 0;)
        if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL && WTERMSIG(status) != SIGTERM)
            log_message(LOG_WARNING, "helper %d died: %s", pid, strsignal(WTERMSIG(status)));
}

void helpers_reap(void)
{
    reap(WNOHANG);
}

void helpers_wait(struct server *server)
{
    while (!LIST_EMPTY(&server->dismissed) || server->n_dismissed_archives > 0)
        event_base_loop(server->loop, EVLOOP_ONCE);
    reap(0);
}
