#include "daemon/capturer/backend.h"
#include "daemon/capturer/bpf/events/uprobes.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/files/jit.h"
#include "daemon/capturer/files/open.h"
#include "daemon/capturer/kernel/programs.h"
#include "daemon/capturer/lookup.h"
#include "daemon/capturer/perf/cpus.h"
#include "daemon/capturer/runtimes.h"
#include "daemon/capturer/track/membership.h"
#include "daemon/capturer/track/sideband.h"
#include "daemon/capturer/track/tracker.h"
#include "daemon/host/privilege.h"
#include "daemon/host/proc.h"

#include <fcntl.h>
#include <signal.h>

static void send_sync(struct capturer *capturer, bool read_pended)
{
    struct sync sync = {.flushed_at = read_pended ? clock_now() : 0};
    if (capturer->backend->flush)
        capturer->backend->flush(capturer->backend_state, read_pended);
    sync.time = perf_buffers_drain(capturer->buffers);
    tracker_settle(capturer->tracker, sync.time);
    tracker_reap(capturer->tracker, sync.time);
    runtimes_reap_readers(capturer->runtimes);
    feed_send(capturer, MESSAGE_SYNC, &sync, sizeof(sync), NULL, -1);
}

/* Disarms, sends the worker the rest, and tells the daemon why. */
static void end_run(struct capturer *capturer, enum end_reason reason)
{
    if (!capturer->running)
        return;
    capturer->running = false;
    uint32_t code = reason;
    channel_send(HELPER_FD_CONTROL, MESSAGE_ENDED, &code, sizeof(code), -1);
    if (capturer->backend->stop)
        capturer->backend->stop(capturer->backend_state);
    send_sync(capturer, true);
    sideband_stop(capturer->sideband);
    feed_send(capturer, MESSAGE_END, NULL, 0, NULL, -1);
}

static int try_backend(struct capturer *capturer, const struct backend *backend,
                       struct error *error)
{
    capturer->backend = backend;
    capturer->failed_state = capturer->backend_state;
    capturer->backend_state = state_new(capturer, backend->size);
    return capturer->backend->prepare(capturer->backend_state, error);
}

/* A session that needs only timers and user stacks runs without BPF if it has to. */
static int choose_backend(struct capturer *capturer, struct error *error)
{
    bool may_use_bpf = privilege_check_bpf(&capturer->no_bpf) == 0;
    if (may_use_bpf && try_backend(capturer, &bpf_backend, &capturer->no_bpf) == 0)
        return 0;
    if (try_backend(capturer, &perf_backend, error) < 0) {
        *error = may_use_bpf ? capturer->no_bpf : *error;
        return error_code(error);
    }
    capturer->setup.backend = BACKEND_PERF;
    channel_send(HELPER_FD_CONTROL, MESSAGE_NO_BPF, NULL, 0, -1);
    return 0;
}

static int start(struct capturer *capturer, struct error *error)
{
    if (choose_backend(capturer, error) < 0 ||
        capturer->backend->start(capturer->backend_state, error) < 0)
        return error_code(error);
    capturer->running = true;
    send_sync(capturer, false);
    return 0;
}

static int configure(struct capturer *capturer, const struct message *message, struct error *error)
{
    AUTO_CONFIG struct config *other = NULL;
    if (config_new_from_text(message->data, message->size, &other, error) < 0)
        return error_code(error);
    if (!capturer->running)
        return 0;

    struct config *old = capturer->config;
    capturer->config = other;
    if (capturer->backend->configure(capturer->backend_state, error) < 0) {
        struct error ignored;
        capturer->config = old;
        capturer->backend->configure(capturer->backend_state, &ignored);
        return error_code(error);
    }
    other = old;
    feed_send(capturer, MESSAGE_CONFIGURE, NULL, 0, tree_text(capturer->config->tree), -1);
    return 0;
}

static void hold(struct held_processes *list, struct message *message)
{
    const uint32_t *pid = MESSAGE_BODY(message, uint32_t);
    if (pid)
        *ARRAY_PUSH(list->items, list->count, list->capacity) =
            (struct held_process){(pid_t)*pid, take_fd(&message->fd)};
}

static void on_daemon_message(struct capturer *capturer, struct message *message)
{
    struct error error;
    switch (message->type) {
    case MESSAGE_TARGET:
        hold(&capturer->targets, message);
        break;
    case MESSAGE_EXCLUDE:
        hold(&capturer->excluded, message);
        break;
    case MESSAGE_CGROUP:
        capturer->cgroup = xstrdup(message->data);
        break;
    case MESSAGE_START:
        channel_send_result(HELPER_FD_CONTROL, start(capturer, &error), &error);
        break;
    case MESSAGE_CONFIGURE:
        channel_send_result(HELPER_FD_CONTROL, configure(capturer, message, &error), &error);
        break;
    case MESSAGE_STOP:
        end_run(capturer, END_STOPPED);
        break;
    default:
        break;
    }
}

static void on_worker_message(struct capturer *capturer, struct message *message)
{
    if (!capturer->running || runtimes_on_message(capturer->runtimes, message))
        return;
    if (message->type != MESSAGE_WANT_SYNC) {
        if (capturer->backend->on_message)
            capturer->backend->on_message(capturer->backend_state, message);
        return;
    }
    const uint32_t *read_pended = MESSAGE_BODY(message, uint32_t);
    send_sync(capturer, read_pended && *read_pended);
    if (capturer->config->target.kind == TARGET_PIDS && tracker_is_empty(capturer->tracker))
        end_run(capturer,
                capturer->membership->lost_target ? END_PERMISSION_LOST : END_TARGET_EXITED);
}

static void on_readable(evutil_socket_t channel, short events, void *user)
{
    struct capturer *capturer = user;
    struct message message;
    int received = channel == HELPER_FD_FILES ? lookup_answer(capturer)
                                              : channel_receive(channel, &message, false);
    if (received < 0)
        event_base_loopbreak(capturer->loop);
    if (received <= 0 || channel == HELPER_FD_FILES)
        return;
    if (channel == HELPER_FD_CONTROL)
        on_daemon_message(capturer, &message);
    else
        on_worker_message(capturer, &message);
    close_fd(&message.fd);
}

static void on_terminate(int number)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only closes and writes. */
    uprobes_remove_all();
    _exit(EXIT_SUCCESS);
}

static void serve(struct capturer *capturer)
{
    capturer->answer_lookup = lookup_answer;
    capturer->roots = XNEW(struct roots, 0);
    capturer->files = XNEW(struct files, capturer);
    TAILQ_INIT(&capturer->files->idle);
    capturer->jit_sites = XNEW(struct jit_sites, capturer);
    capturer->lookups = XNEW(struct lookups, capturer);
    capturer->cpus = XNEW(struct cpus, capturer);
    capturer->buffers = XNEW(struct perf_buffers, capturer);
    capturer->membership = XNEW(struct membership, capturer);
    capturer->tracker = XNEW(struct tracker, capturer);
    capturer->sideband = XNEW(struct sideband, capturer);
    capturer->programs = XNEW(struct programs, capturer);
    capturer->runtimes = XNEW(struct runtimes, capturer);

    evutil_make_socket_nonblocking(HELPER_FD_CAPTURE);
    for (int channel = HELPER_FD_CONTROL; channel < HELPER_FD_END; channel++)
        event_add(event_new(capturer->loop, channel, EV_READ | EV_PERSIST, on_readable, capturer),
                  NULL);
    event_base_dispatch(capturer->loop);
}

int main(void)
{
    struct capturer capturer = {0};
    struct error error;
    if (channel_receive_setup(&capturer.setup, &capturer.config, &error) < 0) {
        fprintf(stderr, "kperfd-capturer: %s\n", error.message);
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, on_terminate);
    proc_raise_descriptor_limit();
    clock_leave_namespace();

    capturer.loop = event_base_new();
    if (!capturer.loop)
        return EXIT_FAILURE;
    serve(&capturer);
    signal(SIGTERM, SIG_IGN);
    uprobes_remove_all();
    /* Not a return, so that a leak checker still finds what the capturer holds. */
    exit(EXIT_SUCCESS);
}
