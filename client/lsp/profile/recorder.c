#include "client/lsp/profile/recorder.h"

#include "client/cli/signals.h"
#include "client/cli/writer.h"
#include "client/live/live.h"
#include "client/live/recipe.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

/* The child's own descriptors. */
#define LINK_FD 3
#define MEMORY_FD 4
#define MEMORY_PATH "/proc/self/fd/4"

struct work {
    const struct order *order;
    struct writer writer;
};

static void tell(struct recorder_news news)
{
    send(LINK_FD, &news, sizeof(news), MSG_NOSIGNAL);
}

static bool is_asked_to_stop(void)
{
    return poll(&(struct pollfd){LINK_FD, POLLIN, 0}, 1, 0) > 0;
}

/* A command can outlive its session. So from here on the kernel turns the request to stop, or the
 * server's death, into one SIGTERM for the whole group, in which only we have it blocked. */
static void tie_group_to_link(struct live *live)
{
    live->stop = false;
    signals_pass_to(0);
    fcntl(LINK_FD, F_SETSIG, SIGTERM);
    fcntl(LINK_FD, F_SETOWN, -getpid());
    fcntl(LINK_FD, F_SETFL, O_ASYNC);
    if (is_asked_to_stop()) {
        fcntl(LINK_FD, F_SETFL, 0);
        kill(0, SIGTERM);
    }
}

static int on_connected(struct live *live, struct error *error)
{
    const struct work *work = live->user;
    AUTO_TREE json_object *info = NULL;
    if (!work->order->adds_stalls)
        return 0;
    if (daemon_call(live->client, "daemon.info", NULL, &info, error) < 0)
        return error_code(error);
    return text_equal(json_object_get_string(json_object_object_get(info, "backend")), "bpf")
               ? recipe_add_stalls(live->arguments, "stalls", live->config, error)
               : 0;
}

static int on_started(struct live *live, struct error *error)
{
    struct work *work = live->user;
    if (writer_commit(&work->writer, error) < 0)
        return error_code(error);
    tell((struct recorder_news){RECORDER_RECORDING});
    return 0;
}

static int on_line(struct live *live, struct span line, struct error *error)
{
    struct work *work = live->user;
    return writer_add(&work->writer, line, error);
}

static int on_tick(struct live *live, struct error *error)
{
    struct work *work = live->user;
    live->stop = is_asked_to_stop();
    if (!work->order->output && work->writer.size > RECORDER_BYTES_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "the recording has filled %zu MiB of memory; give `output` for more",
                         RECORDER_BYTES_MAX / MIB);
    return writer_tick(&work->writer, error);
}

static int on_stopped(struct live *live, struct error *error)
{
    struct work *work = live->user;
    int result = writer_finish(&work->writer, error);
    bool is_first = result < 0 && live->failure.kind == ERROR_NONE;
    tie_group_to_link(live);
    if (work->writer.destination.committed)
        tell(
            (struct recorder_news){RECORDER_STOPPED, .failure = is_first ? *error : live->failure});
    writer_done(&work->writer);
    return result;
}

static int record(const struct order *order, struct error *error)
{
    static const struct command command = {
        "kperf.record", .options = {recipe_options, probe_options, target_options},
        .runs_command = true};
    static const struct live_hooks hooks = {on_connected, on_started, on_line, on_tick,
                                            .on_stopped = on_stopped};
    CLEANUP(arguments_done) struct arguments arguments = {0};
    AUTO_TREE json_object *config = NULL;
    struct work work = {order};
    if (chdir(order->folder) < 0)
        return error_from_errno(error, errno, "cwd: cannot enter %s", order->folder);
    if (arguments_parse(&command, order->words, &arguments, error) < 0 ||
        recipe_build(&arguments, &config, error) < 0 ||
        recipe_apply_probe_options(&arguments, config, error) < 0)
        return error_code(error);
    if (arguments_has(&arguments, "help") || arguments_has(&arguments, "version"))
        return error_set(error, ERROR_INVALID_CONFIG, "options: see `kperfctl record --help`");
    if (json_object_object_get(config, "ring"))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "a flight recorder has nothing to show as it runs; remove `ring`");
    struct live live = {&arguments, config, &hooks, &work, order->environment, .quiet = true};
    int result =
        writer_open(&work.writer, order->output ?: MEMORY_PATH, error) ?: live_run(&live, error);
    writer_done(&work.writer);
    fcntl(LINK_FD, F_SETFL, 0);
    return live.started ? result : error_code(error);
}

static _Noreturn void become_recorder(const struct order *order, int link, int memory)
{
    setsid();
    signal(SIGPIPE, SIG_DFL);
    int spare = fcntl(memory, F_DUPFD, MEMORY_FD + 1);
    dup3(fcntl(link, F_DUPFD, MEMORY_FD + 1), LINK_FD, O_CLOEXEC);
    dup3(spare, MEMORY_FD, O_CLOEXEC);
    closefrom(MEMORY_FD + 1);
    struct error error = {0};
    int result = record(order, &error);
    tell(result < 0 ? (struct recorder_news){RECORDER_ENDED, .failure = error}
                    : (struct recorder_news){RECORDER_ENDED, result});
    _exit(EXIT_SUCCESS);
}

int recorder_start(struct recorder *recorder, const struct order *order, int memory,
                   struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(error, errno, "cannot start a recorder");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_from_errno(error, errno, "cannot start a recorder");
    if (pid == 0)
        become_recorder(order, theirs, memory);
    *recorder = (struct recorder){pid, take_fd(&ours)};
    return 0;
}

bool recorder_hear(const struct recorder *recorder, struct recorder_news *news)
{
    ssize_t size = recv(recorder->link, news, sizeof(*news), MSG_DONTWAIT);
    if (size == sizeof(*news) || (size < 0 && (errno == EAGAIN || errno == EINTR)))
        return size > 0;
    *news = (struct recorder_news){RECORDER_ENDED};
    error_format(&news->failure, ERROR_INTERNAL, "the recorder was killed; record again");
    return true;
}
