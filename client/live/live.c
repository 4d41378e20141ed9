#include "client/live/live.h"

#include "client/cli/signals.h"
#include "client/cli/terminal.h"
#include "client/live/events.h"
#include "client/live/fetcher.h"
#include "client/live/recipe.h"
#include "proto/base/text.h"

#include <poll.h>
#include <sys/param.h>

static bool has_failed(const struct live *live)
{
    return live->failure.kind != ERROR_NONE;
}

/* Keeps the first failure, since later ones follow from it. */
static int check(struct live *live, int result, const struct error *error)
{
    if (result < 0 && !has_failed(live))
        live->failure = *error;
    return result;
}

static void on_record(const char *session, const char *text, size_t length, void *user)
{
    struct live *live = user;
    struct span line = {text, length};
    struct error error;
    if (quality_count_line(&live->quality, line) == RECORD_NOTE && !live->quiet)
        terminal_note(line);
    if (live->hooks->on_line && !has_failed(live))
        check(live, live->hooks->on_line(live, line, &error), &error);
}

static void on_notification(const char *method, const char *text, size_t length, void *user)
{
    struct live *live = user;
    struct span params = {text, length};
    if (!text_equal(method, "session.ended")) {
        if (live->hooks->on_notification)
            live->hooks->on_notification(live, method, params);
        return;
    }
    live->ended = true;
    struct error error;
    struct span reason = span_member(params, "reason");
    AUTO_BUFFER struct buffer storage = {0};
    const char *cause = span_string(span_member(params, "message"), &storage);
    if (span_is(reason, "failed"))
        check(live,
              error_set(&error, ERROR_INTERNAL,
                        "the session failed, and what came before that is kept: %s",
                        cause ?: "one of its helper processes died"),
              &error);
    if (span_is(reason, "permission_lost"))
        terminal_say("permission_lost: the target gained privileges, so sampling stopped");
}

static int begin_session(struct live *live, struct error *error)
{
    AUTO_TREE json_object *params = json_object_new_object();
    AUTO_TREE json_object *created = NULL;
    json_object_object_add(params, "config", json_object_get(live->config));
    if (daemon_connect(live->arguments, &live->client, error) < 0)
        return error_code(error);
    if (live->hooks->on_connected && live->hooks->on_connected(live, error) < 0)
        return error_code(error);
    kperf_on_record(live->client, on_record, live);
    kperf_on_notification(live->client, on_notification, live);
    if (daemon_call(live->client, "session.create", params, &created, error) < 0)
        return error_code(error);
    live->session =
        xstrdup(json_object_get_string(json_object_object_get(created, "session")) ?: "");
    if (!live->unsubscribed &&
        daemon_call_session(live->client, "stream.subscribe", live->session, NULL, error) < 0)
        return error_code(error);
    if (daemon_call_session(live->client, "session.start", live->session, NULL, error) < 0)
        return error_code(error);
    return fetcher_start(live->client, live->session, live->quiet, &live->fetcher, error);
}

static bool is_over(struct live *live)
{
    bool command_exited = live->arguments->command && launch_poll(&live->launch);
    live->timed_out = live->duration > 0 && clock_now() - live->started >= live->duration;
    return live->stop || signals_ask_to_stop() || live->ended || live->timed_out ||
           has_failed(live) || (command_exited && !arguments_has(live->arguments, "wait"));
}

static void pump(struct live *live)
{
    struct error error;
    for (uint64_t next_tick = 0; !is_over(live);) {
        uint64_t now = clock_now();
        uint64_t wake = live->duration ? MIN(next_tick, live->started + live->duration) : next_tick;
        struct pollfd fds[] = {{kperf_fd(live->client), POLLIN, 0},
                               {signals_fd(), POLLIN, 0},
                               {live->watches_input ? STDIN_FILENO : -1, POLLIN, 0}};
        poll(fds, ARRAY_LENGTH(fds), (int)howmany(MAX(wake, now) - now, MILLISECOND));
        if (fds[0].revents && kperf_process(live->client, 0) < 0)
            check(live, daemon_error(live->client, &error), &error);
        if (fds[1].revents)
            signals_read();
        live->resized |= signals_take_resize();
        live->watches_input &= !(fds[2].revents & (POLLHUP | POLLERR | POLLNVAL));
        if (clock_now() < next_tick && !live->resized && !fds[2].revents)
            continue;
        next_tick = clock_now() + LIVE_TICK;
        if (live->hooks->on_tick)
            check(live, live->hooks->on_tick(live, &error), &error);
        live->resized = false;
    }
}

static void stop_session(struct live *live)
{
    struct error error;
    AUTO_TREE json_object *stopped = NULL;
    fetcher_allow_interrupt(live->fetcher);
    int result = daemon_call_session(live->client, "session.stop", live->session, &stopped, &error);
    check(live, result, &error);
    if (result == 0 && live->unsubscribed) {
        const char *summary = tree_text(json_object_object_get(stopped, "summary"));
        quality_read_summary(&live->quality, (struct span){summary, strlen(summary)});
    }
    if (live->hooks->on_stopped)
        check(live, live->hooks->on_stopped(live, &error), &error);
    terminal_clear_progress();
}

/* A command that outlives a failed session runs on, and is waited for like any other. */
static int wait_for_command(struct live *live)
{
    struct error error;
    int status =
        launch_wait(&live->launch, live->timed_out || live->stop, has_failed(live), &error);
    return check(live, status, &error);
}

static int run(struct live *live, struct error *error)
{
    char **command = live->arguments->command;
    if (events_prepare(live->config, command, error) < 0)
        return error_code(error);
    if (command) {
        live->launch = (struct launch){live->owns_stdout, live->environment};
        if (launch_hold(&live->launch, command, error) < 0)
            return error_code(error);
        target_set_launched(live->config, live->launch.pid);
    }
    if (begin_session(live, error) < 0)
        return error_code(error);
    if (command && launch_release(&live->launch, error) < 0) {
        terminal_error(error);
        return live->launch.status;
    }
    live->started = clock_now();
    if (live->hooks->on_started)
        check(live, live->hooks->on_started(live, error), error);
    pump(live);
    stop_session(live);
    daemon_disconnect(&live->client);
    int status = wait_for_command(live);
    *error = live->failure;
    return has_failed(live) ? error_code(error) : status;
}

int live_run(struct live *live, struct error *error)
{
    if (target_apply(live->arguments, live->config, error) < 0 ||
        recipe_apply_buffer_size(live->arguments, live->config, error) < 0 ||
        arguments_duration(live->arguments, "duration", &live->duration, error) < 0)
        return USAGE_ERROR;
    if (arguments_has(live->arguments, "duration") && live->duration == 0)
        return usage_error(error, "--duration must be more than zero");

    if (signals_watch(error) < 0)
        return error_code(error);

    int result = run(live, error);
    fetcher_end(&live->fetcher);
    launch_done(&live->launch);
    daemon_disconnect(&live->client);
    free(TAKE(live->session));
    return result;
}
