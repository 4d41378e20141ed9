#include "daemon/capturer/runtimes.h"

#include "daemon/capturer/backend.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/track/membership.h"
#include "daemon/capturer/track/tracker.h"
#include "daemon/host/maps.h"
#include "daemon/host/spawn.h"
#include "daemon/ipc/reader.h"
#include "proto/base/duration.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>

/* A slower worker costs only the language frames of the first samples. */
#define SETTLE_PATIENCE (5 * SECOND)

void runtimes_reap_readers(struct runtimes *runtimes)
{
    while (runtimes->n_readers > 0 && waitpid(-1, NULL, WNOHANG) > 0)
        runtimes->n_readers--;
}

static int spawn_reader(struct runtimes *runtimes, int proc, int memory, struct error *error)
{
    const struct setup *session = &runtimes->capturer->setup;
    int ends[2];
    int result = channel_pair(ends);
    if (result < 0)
        return error_from_errno(error, result, "cannot make a socket");
    AUTO_CLOSE int readers = ends[0];
    AUTO_CLOSE int workers = ends[1];
    struct reader_setup setup = {session->creator, session->restricted};
    channel_send(workers, MESSAGE_READER_SETUP, &setup, sizeof(setup), -1);
    if (spawn_helper("kperfd-reader", (int[]){readers, proc, memory}, &(pid_t){0}, error) < 0)
        return error_code(error);
    runtimes->n_readers++;
    return take_fd(&workers);
}

/* Returns the socket for the worker. -ESRCH needs no telling. */
static int start_reader(struct runtimes *runtimes, pid_t pid, struct error *error)
{
    size_t limit = runtimes->capturer->setup.restricted ? READERS_MAX_RESTRICTED : READERS_MAX;
    runtimes_reap_readers(runtimes);
    if (runtimes->n_readers >= limit)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "a session reads at most %zu such processes at once; narrow the target",
                         limit);
    AUTO_CLOSE int proc = maps_open_process(pid, NULL);
    if (proc < 0 || !membership_may_read(runtimes->capturer->membership, pid))
        return -ESRCH;
    AUTO_CLOSE int memory = openat(proc, "mem", O_RDONLY | O_CLOEXEC);
    if (memory < 0 && (errno == ESRCH || errno == ENOENT))
        return -ESRCH;
    if (memory < 0)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "their memory cannot be opened (%s); start the system service, run as "
                         "root, or lower kernel.yama.ptrace_scope",
                         strerror(errno));
    return spawn_reader(runtimes, proc, memory, error);
}

static void tell_backend(struct capturer *capturer, const struct runtime_notice *notice)
{
    if (capturer->backend->on_runtime)
        capturer->backend->on_runtime(capturer->backend_state, notice);
    else if (notice->language == LANGUAGE_PYTHON)
        feed_note_once(capturer, "without BPF, Python has only native frames");
    else
        feed_note_once(capturer, "without BPF, some JavaScript frames are \"[unknown]\"");
}

bool runtimes_on_message(struct runtimes *runtimes, const struct message *message)
{
    struct capturer *capturer = runtimes->capturer;
    const struct runtime_notice *notice = MESSAGE_BODY(message, struct runtime_notice);
    if (message->type != MESSAGE_RUNTIME || !notice)
        return false;
    pid_t pid = (pid_t)notice->ticket.pid;
    if (!tracker_has(capturer->tracker, pid))
        return true;
    if (notice->needs_kernel)
        tell_backend(capturer, notice);
    if (!notice->needs_reader)
        return true;

    struct error error = {ERROR_NONE};
    AUTO_CLOSE int reader = start_reader(runtimes, pid, &error);
    if (reader >= 0)
        feed_send(capturer, MESSAGE_READER, &notice->ticket, sizeof(notice->ticket), NULL, reader);
    else if (error.kind != ERROR_NONE)
        feed_note_once(capturer, "some Java or JavaScript processes have only native frames: %s",
                       error.message);
    return true;
}

void runtimes_settle(struct runtimes *runtimes)
{
    struct capturer *capturer = runtimes->capturer;
    uint64_t deadline = clock_now() + SETTLE_PATIENCE;
    struct message message;
    if (capturer->config->target.from_exec ||
        feed_send(capturer, MESSAGE_ECHO, NULL, 0, NULL, -1) < 0)
        return;
    while (feed_wait(capturer, HELPER_FD_CAPTURE, POLLIN, deadline) &&
           channel_receive(HELPER_FD_CAPTURE, &message, false) > 0 &&
           message.type != MESSAGE_ECHO) {
        if (!runtimes_on_message(runtimes, &message) && capturer->backend->on_message)
            capturer->backend->on_message(capturer->backend_state, &message);
        close_fd(&message.fd);
    }
}
