#include "daemon/server/session/run.h"

#include "daemon/server/loop/log.h"

#include <sys/pidfd.h>
#include <time.h>

const char *end_reason_name(enum end_reason reason)
{
    static const char *const names[END_REASON_COUNT] = {
        [END_STOPPED] = "stopped",
        [END_TARGET_EXITED] = "target_exited",
        [END_FAILED] = "failed",
        [END_PERMISSION_LOST] = "permission_lost",
    };
    return names[reason];
}

struct run *run_ref(struct run *run)
{
    run->n_references++;
    return run;
}

void run_unref(struct run *run)
{
    if (!run || --run->n_references > 0)
        return;
    LIST_REMOVE(run, link);
    unit_lookup_free(run->lookup);
    helper_dismiss(run->capturer);
    helper_free(run->worker);
    event_free(run->deadline);
    free(run->unit);
    free(run->cgroup);
    free(run);
}

static void set_phase(struct run *run, enum run_phase phase)
{
    struct timeval deadline = duration_to_timeval(RUN_DEADLINE);
    run->phase = phase;
    if (phase != RUN_STARTING)
        unit_lookup_free(TAKE(run->lookup));
    if (phase == RUN_RUNNING || phase == RUN_FINISHED)
        event_del(run->deadline);
    else
        event_add(run->deadline, &deadline);
    if (phase == RUN_FINISHED)
        helper_dismiss(TAKE(run->capturer));
}

static void announce(struct run *run, enum run_phase phase, const struct error *outcome)
{
    set_phase(run, phase);
    run->callback(run, outcome);
}

static bool has_operation(const struct run *run)
{
    return run->phase == RUN_STARTING || run->phase == RUN_CONFIGURING;
}

static void abort_run(struct run *run, const struct error *error)
{
    helper_free(TAKE(run->worker));
    run->failure = *error;
    if (run->phase == RUN_FINISHED)
        return;
    run->reason = END_FAILED;
    announce(run, RUN_FINISHED, has_operation(run) ? error : NULL);
}

void run_abort(struct run *run, const struct error *cause)
{
    abort_run(run_ref(run), cause);
    run_unref(run);
}

static void abort_because(struct run *run, const char *cause)
{
    struct error error;
    error_format(&error, ERROR_INTERNAL, "a session's %s; start the session again", cause);
    log_message(LOG_WARNING, "a session's %s", cause);
    abort_run(run, &error);
}

static struct error read_result(const struct message *message)
{
    struct error error = {.kind = ERROR_INTERNAL};
    const struct error *sent = (const struct error *)message->data;
    if (message->size >= sizeof(error.kind))
        error_format(&error, sent->kind, "%s", sent->message);
    return error;
}

static void on_start_result(struct run *run, const struct message *message, bool *ready)
{
    struct error result = read_result(message);
    *ready = true;
    if (result.kind != ERROR_NONE) {
        abort_run(run, &result);
    } else if (run->capturer_ready && run->worker_ready) {
        announce(run, RUN_RUNNING, &result);
        channel_send(helper_channel(run->worker), MESSAGE_START, NULL, 0, -1);
    }
}

static void on_ended(struct run *run, enum end_reason reason)
{
    struct error error;
    error_format(&error, ERROR_BUSY, "the session ended meanwhile");
    run->reason = reason;
    if (reason == END_FAILED)
        error_format(&run->failure, ERROR_INTERNAL,
                     "a session's capturer died; start the session again");
    announce(run, RUN_STOPPING, has_operation(run) ? &error : NULL);
}

static void on_capturer(const struct message *message, void *user)
{
    struct run *run = run_ref(user);
    const uint32_t *reason = message ? MESSAGE_BODY(message, uint32_t) : NULL;
    if (!message && run->phase == RUN_STARTING) {
        abort_because(run, "capturer died while starting");
    } else if (!message) {
        /* The worker sees it too, and finishes with what it has. */
        on_ended(run, END_FAILED);
    } else if (message->type == MESSAGE_RESULT && run->phase == RUN_STARTING) {
        on_start_result(run, message, &run->capturer_ready);
    } else if (message->type == MESSAGE_RESULT && run->phase == RUN_CONFIGURING) {
        struct error result = read_result(message);
        announce(run, RUN_RUNNING, &result);
    } else if (message->type == MESSAGE_NO_BPF) {
        channel_send(helper_channel(run->worker), MESSAGE_NO_BPF, NULL, 0, -1);
    } else if (message->type == MESSAGE_ENDED && reason && *reason < END_REASON_COUNT) {
        on_ended(run, *reason);
    }
    run_unref(run);
}

static void on_worker(const struct message *message, void *user)
{
    struct run *run = run_ref(user);
    const struct tally *tally = message ? MESSAGE_BODY(message, struct tally) : NULL;
    if (!message) {
        abort_because(run, "worker died");
    } else if (message->type == MESSAGE_RESULT && run->phase == RUN_STARTING) {
        on_start_result(run, message, &run->worker_ready);
    } else if (message->type == MESSAGE_TALLY && tally) {
        run->tally = *tally;
    } else if (message->type == MESSAGE_FINISHED && tally && run->phase != RUN_FINISHED) {
        run->tally = *tally;
        /* The capturer's reason was sent first, but may not have been read yet. */
        struct message pending;
        while (run->phase != RUN_STOPPING && run->capturer) {
            bool received = channel_receive(helper_channel(run->capturer), &pending, false) > 0;
            on_capturer(received ? &pending : NULL, run);
        }
        announce(run, RUN_FINISHED, NULL);
    }
    run_unref(run);
}

static void on_deadline(evutil_socket_t fd, short events, void *user)
{
    struct run *run = run_ref(user);
    abort_because(run, "helpers hung and were killed");
    run_unref(run);
}

static int send_setup(struct run *run, const struct run_request *request)
{
    struct setup setup = {
        .start = clock_now(),
        .wall_start = clock_read(CLOCK_REALTIME),
        .memory_bytes = run->memory.granted,
        .backend = run->server->backend,
        .creator = request->creator->user,
        .creator_pid = request->creator->pid,
        .creator_namespace = request->creator->pid_namespace,
        .restricted = request->restricted,
    };
    const char *config = request->config_text;
    int capturer = helper_channel(run->capturer);
    int result = channel_send_text(capturer, MESSAGE_SETUP, &setup, sizeof(setup), config, -1)
                     ?: channel_send_text(helper_channel(run->worker), MESSAGE_SETUP, &setup,
                                          sizeof(setup), config, -1);
    ARRAY_FOREACH (target, request->targets->items, request->targets->count)
        result = result
                     ?: channel_send(capturer, MESSAGE_TARGET, &target->pid, sizeof(target->pid),
                                     target->pidfd);
    return result;
}

static int send_exclusions(const struct run *run)
{
    int capturer = helper_channel(run->capturer);
    int result = 0;
    const pid_t own[] = {getpid(), helper_pid(run->capturer), helper_pid(run->worker),
                         run->creator_pid};
    ARRAY_FOREACH (pid, own, ARRAY_LENGTH(own)) {
        AUTO_CLOSE int pidfd = pidfd_open(*pid, 0);
        if (pidfd >= 0)
            result = result ?: channel_send(capturer, MESSAGE_EXCLUDE, pid, sizeof(*pid), pidfd);
    }
    return result;
}

/* CGROUP is null unless the target is one. */
static int send_start(struct run *run, const char *cgroup, struct error *error)
{
    int capturer = helper_channel(run->capturer);
    int result = send_exclusions(run);
    if (cgroup)
        result = result ?: channel_send_text(capturer, MESSAGE_CGROUP, NULL, 0, cgroup, -1);
    result = result ?: channel_send(capturer, MESSAGE_START, NULL, 0, -1);
    return result < 0 ? error_from_errno(error, result, "cannot start the session's capturer") : 0;
}

static void on_unit_found(const char *cgroup, const struct error *failure, void *user)
{
    struct run *run = run_ref(user);
    struct error error;
    if (failure || send_start(run, cgroup, &error) < 0)
        abort_run(run, failure ?: &error);
    unit_lookup_free(TAKE(run->lookup));
    run_unref(run);
}

static int arm(struct run *run, struct error *error)
{
    return run->unit ? unit_lookup_new(run->server->loop, run->unit, on_unit_found, run,
                                       &run->lookup, error)
                     : send_start(run, run->cgroup, error);
}

static void on_launched(const struct error *failure, void *user)
{
    struct run *run = user;
    if (run->phase != RUN_STARTING)
        return;
    struct error error;
    bool has_both = helper_pid(run->capturer) != 0 && helper_pid(run->worker) != 0;
    if (failure || (has_both && arm(run, &error) < 0))
        run_abort(run, failure ?: &error);
}

static int spawn_helpers(struct run *run, struct error *error)
{
    int capture[2] = {-1, -1};
    int files[2] = {-1, -1};
    int result = channel_pair(capture) ?: channel_pair(files);
    struct helper_request capturer = {"kperfd-capturer", capture[0],  files[0], run->uid,
                                      on_launched,       on_capturer, run};
    struct helper_request worker = {"kperfd-worker", capture[1], files[1], run->uid,
                                    on_launched,     on_worker,  run};
    if (result < 0)
        error_format_errno(error, result, "cannot start the session");
    else
        result = helper_spawn(run->server, &capturer, &run->capturer, error)
                     ?: helper_spawn(run->server, &worker, &run->worker, error);
    for (int i = 0; i < 2; i++) {
        close_fd(&capture[i]);
        close_fd(&files[i]);
    }
    return result;
}

static int begin(struct run *run, const struct run_request *request, struct error *error)
{
    const struct target_config *target = &request->config->target;
    run->unit = target->unit ? xstrdup(target->unit) : NULL;
    run->cgroup = target->cgroup ? xstrdup(target->cgroup) : NULL;
    if (spawn_helpers(run, error) < 0)
        return error_code(error);
    int result = send_setup(run, request);
    return result < 0 ? error_from_errno(error, result, "cannot set up the session's helpers") : 0;
}

int run_new(struct server *server, const struct run_request *request, struct run **result,
            struct error *error)
{
    struct run *run = xmalloc(sizeof(*run));
    *run = (struct run){.server = server,
                        .serial = ++server->last_run,
                        .n_references = 1,
                        .memory = request->memory,
                        .uid = request->creator->user.uid,
                        .creator_pid = request->creator->pid,
                        .restricted = request->restricted,
                        .keeps_history = request->config->history.enabled,
                        .cost = run_cost_of(request->config),
                        .deadline = evtimer_new(server->loop, on_deadline, run),
                        .callback = request->callback,
                        .user = request->user};
    LIST_INSERT_HEAD(&server->runs, run, link);
    int code = begin(run, request, error);
    if (code < 0) {
        run_unref(run);
        return code;
    }
    set_phase(run, RUN_STARTING);
    *result = run;
    return 0;
}

int run_configure(struct run *run, const struct config *config, struct error *error)
{
    if (channel_send_text(helper_channel(run->capturer), MESSAGE_CONFIGURE, NULL, 0,
                          tree_text(config->tree), -1) < 0)
        return error_set(error, ERROR_BUSY, "the session's capturer is not answering; try again");
    set_phase(run, RUN_CONFIGURING);
    return 0;
}

void run_stop(struct run *run)
{
    if (run->phase == RUN_STOPPING || run->phase == RUN_FINISHED)
        return;
    channel_send(helper_channel(run->capturer), MESSAGE_STOP, NULL, 0, -1);
    set_phase(run, RUN_STOPPING);
}

int run_open_output(struct run *run, enum output_kind kind, bool resolved, const char *text,
                    struct error *error)
{
    if (!run->worker)
        return error_set(error, ERROR_NOT_FOUND,
                         "the session failed, and its data went with it: %s", run->failure.message);
    return channel_open_output(helper_channel(run->worker), kind, resolved, text, error);
}
