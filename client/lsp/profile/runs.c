#include "client/lsp/profile/runs.h"

#include "proto/base/duration.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define PATIENCE (3 * SECOND)

void runs_init(struct runs *runs, struct display *display)
{
    *runs = (struct runs){display, {.link = -1}, .memory = -1, .shown_memory = -1};
}

static bool has_session(const struct runs *runs)
{
    return runs->stage == RECORDER_STARTING || runs->stage == RECORDER_RECORDING;
}

int runs_require_rest(const struct runs *runs, struct error *error)
{
    return has_session(runs)
               ? error_set(error, ERROR_BUSY, "a session is being recorded; stop that first")
               : 0;
}

int runs_start(struct runs *runs, const struct order *order, struct error *error)
{
    if (runs_require_rest(runs, error) < 0)
        return error_code(error);
    close_fd(&runs->recorder.link);
    close_fd(&runs->memory);
    runs->stage = RECORDER_ENDED;
    runs->memory = memfd_create("recording", MFD_CLOEXEC);
    if (runs->memory < 0)
        return error_from_errno(error, errno, "cannot make room for a recording");
    if (recorder_start(&runs->recorder, order, runs->memory, error) < 0)
        return error_code(error);
    free(runs->path);
    runs->path = order->output ? xstrdup(order->output) : NULL;
    runs->stage = RECORDER_STARTING;
    runs->refusal.kind = ERROR_NONE;
    runs->has_failed = false;
    runs->stopped_at = 0;
    runs->task = (struct task){"Recording", .can_be_cancelled = true};
    return 0;
}

static void begin_showing(struct runs *runs)
{
    AUTO_FREE char *in_memory = xasprintf("/proc/self/fd/%d", runs->memory);
    display_follow(runs->display, runs->path ?: in_memory, runs->path ?: "the live session");
    close_fd(&runs->shown_memory);
    runs->shown_memory = take_fd(&runs->memory);
    runs->started_at = clock_now();
}

static void take_news(struct runs *runs, const struct recorder_news *news)
{
    struct editor *editor = runs->display->editor;
    if (runs->stage == RECORDER_STARTING)
        runs->refusal = news->failure;
    else if (news->failure.kind != ERROR_NONE && !runs->has_failed)
        editor_say(editor, EDITOR_ERROR, "the session has ended early: %s", news->failure.message);
    else if (news->status != 0 && runs->stopped_at == 0)
        editor_say(editor, EDITOR_WARNING, "the command has exited with status %d", news->status);
    runs->has_failed |= news->failure.kind != ERROR_NONE;
    if (news->stage == RECORDER_RECORDING)
        begin_showing(runs);
    else if (runs->stage == RECORDER_RECORDING)
        display_hurry(runs->display);
    runs->stage = news->stage;
    if (!has_session(runs))
        editor_end_task(editor, &runs->task);
    if (runs->stage == RECORDER_ENDED)
        close_fd(&runs->recorder.link);
}

void runs_abandon(struct runs *runs)
{
    struct recorder_news news = {RECORDER_ENDED};
    if (!has_session(runs))
        return;
    kill(runs->recorder.pid, SIGKILL);
    kill(-runs->recorder.pid, SIGTERM);
    error_format(&news.failure, ERROR_BUSY, "it was stopped without waiting for kperfd");
    take_news(runs, &news);
}

bool runs_stop(struct runs *runs)
{
    bool was_running = runs->stage != RECORDER_ENDED;
    runs->stopped_at = runs->stopped_at ?: clock_now();
    if (clock_now() - runs->stopped_at > PATIENCE)
        runs_abandon(runs);
    shutdown(runs->recorder.link, SHUT_WR);
    return was_running;
}

static void report_progress(struct runs *runs)
{
    const struct feed *feed = runs->display->shown;
    AUTO_FREE char *message = runs->stage == RECORDER_STARTING ? xstrdup("starting")
                              : runs->stopped_at > 0
                                  ? xstrdup("stopping")
                                  : xasprintf("%" PRIu64 " s, %" PRIu64 " samples",
                                              (clock_now() - runs->started_at) / SECOND,
                                              feed ? feed_quality(feed)->samples : 0);
    editor_report_task(runs->display->editor, &runs->task, message);
}

void runs_tick(struct runs *runs)
{
    struct recorder_news news;
    while (runs->recorder.link >= 0 && recorder_hear(&runs->recorder, &news))
        take_news(runs, &news);
    if (has_session(runs))
        report_progress(runs);
    if (runs->stage == RECORDER_STOPPED && runs->stopped_at > 0 &&
        clock_now() - runs->stopped_at > PATIENCE) {
        editor_say(runs->display->editor, EDITOR_WARNING,
                   "the command has not ended after SIGTERM; `kill -KILL -%d` ends it",
                   runs->recorder.pid);
        take_news(runs, &(struct recorder_news){RECORDER_ENDED});
    }
    /* Until the recorder is reaped its id is nobody else's, and so is safe to signal. */
    while (!has_session(runs) && waitpid(-1, NULL, WNOHANG) > 0)
        ;
}

/* A session that is being recorded ends in good order, and finishes its output by itself. */
void runs_done(struct runs *runs)
{
    if (runs->stage == RECORDER_STARTING)
        runs_abandon(runs);
    close_fd(&runs->recorder.link);
    close_fd(&runs->memory);
    close_fd(&runs->shown_memory);
    free(runs->path);
}
