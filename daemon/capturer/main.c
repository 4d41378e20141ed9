#include "daemon/capturer/backend.h"
#include "daemon/capturer/bpf/events/uprobes.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/lookup.h"
#include "daemon/capturer/track/membership.h"
#include "daemon/capturer/track/sideband.h"
#include "daemon/capturer/track/tracker.h"
#include "daemon/host/privilege.h"
#include "daemon/host/proc.h"

#include <fcntl.h>
#include <signal.h>

struct capturer capturer;

static struct message message;

static void send_sync(bool read_pended)
{
    if (capturer.backend->flush)
        capturer.backend->flush(read_pended);
    uint64_t time = sideband_drain();
    membership_settle(time);
    tracker_reap(time);
    channel_send(HELPER_FD_CAPTURE, MESSAGE_SYNC, &time, sizeof(time), -1);
}

void capturer_end(enum end_reason reason)
{
    if (!capturer.running)
        return;
    capturer.running = false;
    uint32_t code = reason;
    channel_send(HELPER_FD_CONTROL, MESSAGE_ENDED, &code, sizeof(code), -1);
    if (capturer.backend->stop)
        capturer.backend->stop();
    send_sync(true);
    sideband_stop();
    channel_send(HELPER_FD_CAPTURE, MESSAGE_END, NULL, 0, -1);
}

/* A session that needs only timers and user stacks runs without BPF if it has to. */
static int choose_backend(struct error *error)
{
    if (privilege_check_bpf(&capturer.no_bpf) == 0) {
        capturer.backend = &bpf_backend;
        if (bpf_backend.prepare(error) == 0)
            return 0;
        if (perf_backend.prepare(&(struct error){0}) < 0)
            return error_code(error);
        capturer.no_bpf = *error;
    }
    capturer.backend = &perf_backend;
    capturer.setup.backend = BACKEND_PERF;
    channel_send(HELPER_FD_CONTROL, MESSAGE_NO_BPF, NULL, 0, -1);
    return perf_backend.prepare(error);
}

static int start(struct error *error)
{
    if (choose_backend(error) < 0)
        return error_code(error);
    /* The kernel decides when the file is opened whether it shows addresses. */
    AUTO_CLOSE int kallsyms = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (kallsyms >= 0)
        channel_send(HELPER_FD_CAPTURE, MESSAGE_KALLSYMS, NULL, 0, kallsyms);
    if (capturer.backend->start(error) < 0)
        return error_code(error);
    capturer.running = true;
    send_sync(false);
    return 0;
}

static int configure(struct error *error)
{
    AUTO_CONFIG struct config *other = NULL;
    if (config_new_from_text(message.data, message.size, &other, error) < 0)
        return error_code(error);
    if (!capturer.running)
        return 0;

    struct config *old = capturer.config;
    capturer.config = other;
    if (capturer.backend->configure(error) < 0) {
        struct error ignored;
        capturer.config = old;
        capturer.backend->configure(&ignored);
        return error_code(error);
    }
    other = old;
    channel_send_text(HELPER_FD_CAPTURE, MESSAGE_CONFIGURE, NULL, 0,
                      tree_text(capturer.config->tree), -1);
    return 0;
}

static void hold(struct held_processes *list)
{
    const uint32_t *pid = MESSAGE_BODY(&message, uint32_t);
    if (pid)
        *ARRAY_PUSH(list->items, list->count, list->capacity) =
            (struct held_process){(pid_t)*pid, take_fd(&message.fd)};
}

static void on_daemon_message(void)
{
    struct error error;
    switch (message.type) {
    case MESSAGE_TARGET:
        hold(&capturer.targets);
        break;
    case MESSAGE_EXCLUDE:
        hold(&capturer.excluded);
        break;
    case MESSAGE_CGROUP:
        capturer.cgroup = xstrdup(message.data);
        break;
    case MESSAGE_START:
        channel_send_result(HELPER_FD_CONTROL, start(&error), &error);
        break;
    case MESSAGE_CONFIGURE:
        channel_send_result(HELPER_FD_CONTROL, configure(&error), &error);
        break;
    case MESSAGE_STOP:
        capturer_end(END_STOPPED);
        break;
    default:
        break;
    }
}

static void on_worker_message(void)
{
    if (!capturer.running)
        return;
    if (message.type != MESSAGE_WANT_SYNC) {
        if (capturer.backend->on_message)
            capturer.backend->on_message(&message);
        return;
    }
    const uint32_t *read_pended = MESSAGE_BODY(&message, uint32_t);
    send_sync(read_pended && *read_pended);
    if (capturer.config->target.kind == TARGET_PIDS && tracker_is_empty())
        capturer_end(membership_lost_target() ? END_PERMISSION_LOST : END_TARGET_EXITED);
}

static void on_readable(evutil_socket_t channel, short events, void *unused)
{
    int received = channel_receive(channel, &message, false);
    if (received < 0)
        event_base_loopbreak(capturer.loop);
    if (received <= 0)
        return;
    if (channel == HELPER_FD_CONTROL)
        on_daemon_message();
    else if (channel == HELPER_FD_CAPTURE)
        on_worker_message();
    else
        lookup_answer(&message);
    close_fd(&message.fd);
}

static void on_terminate(int number)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it only closes and writes. */
    uprobes_remove_all();
    _exit(EXIT_SUCCESS);
}

int main(void)
{
    struct error error;
    if (channel_receive_setup(&message, &capturer.setup, &capturer.config, &error) < 0) {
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
    for (int channel = HELPER_FD_CONTROL; channel < HELPER_FD_END; channel++)
        event_add(event_new(capturer.loop, channel, EV_READ | EV_PERSIST, on_readable, NULL), NULL);
    event_base_dispatch(capturer.loop);
    signal(SIGTERM, SIG_IGN);
    uprobes_remove_all();
    return EXIT_SUCCESS;
}
