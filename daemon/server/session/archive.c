#include "daemon/server/session/archive.h"

#include "daemon/ipc/archive.h"
#include "daemon/server/loop/log.h"
#include "proto/base/wall.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

struct archive {
    struct server *server;
    char *path;
    char *session;
    struct history_config limits;
    struct helper *archiver; /* null after it has died, until the next try */
    struct archive_status status;
    uint64_t followed;   /* the serial of the latest run whose stream an archiver was given */
    bool is_following;   /* it was this archiver */
    struct event *grace; /* these two once it has been dismissed */
    struct run *last_run;
};

static void archive_free(struct archive *archive)
{
    archive->server->n_dismissed_archives--;
    helper_free(archive->archiver);
    run_unref(archive->last_run);
    event_free(archive->grace);
    free(archive->path);
    free(archive->session);
    free(archive);
}

static void log_line(const struct archive *archive, int priority, const char *line)
{
    log_about(priority, geteuid(), archive->session, "history in %s: %s", archive->path, line);
}

static void lose_archiver(struct archive *archive, const char *cause)
{
    if (archive->grace) {
        archive_free(archive);
        return;
    }
    if (strncmp(archive->status.problem, cause, ARCHIVE_PROBLEM_SIZE - 1) != 0)
        log_line(archive, LOG_ERR, cause);
    snprintf(archive->status.problem, sizeof(archive->status.problem), "%s", cause);
    helper_free(TAKE(archive->archiver));
    archive->is_following = false;
}

static void on_launched(const struct error *failure, void *user)
{
    if (failure)
        lose_archiver(user, failure->message);
}

static void on_message(const struct message *message, void *user)
{
    struct archive *archive = user;
    const struct archive_status *status =
        message ? MESSAGE_BODY(message, struct archive_status) : NULL;
    const int32_t *priority = message ? MESSAGE_BODY(message, int32_t) : NULL;
    if (!message) {
        lose_archiver(archive, "its archiver died, and another is about to start");
    } else if (message->type == MESSAGE_ARCHIVE_STATUS && status) {
        archive->status = *status;
        archive->status.problem[ARCHIVE_PROBLEM_SIZE - 1] = '\0';
    } else if (message->type == MESSAGE_ARCHIVE_LOG && priority) {
        log_line(archive, LOG_PRI(*priority), message->data + sizeof(*priority));
    }
}

struct archive *archive_new(struct server *server, const char *name, const char *session,
                            struct history_config limits)
{
    return XNEW(struct archive, server, xasprintf("%s/%s", server->state_folder, name),
                xstrdup(session), limits);
}

static int launch(struct archive *archive, struct error *error)
{
    struct helper_request request = {"kperfd-archiver", -1,         -1,     geteuid(),
                                     on_launched,       on_message, archive};
    if (helper_spawn(archive->server, &request, &archive->archiver, error) < 0)
        return error_code(error);
    struct archive_setup setup = {archive->limits};
    int result = channel_send_text(helper_channel(archive->archiver), MESSAGE_SETUP, &setup,
                                   sizeof(setup), archive->path, -1);
    return result < 0 ? error_from_errno(error, result, "cannot set up its archiver") : 0;
}

static int follow(struct archive *archive, struct run *run, const char *config, struct error *error)
{
    AUTO_CLOSE int stream = run_open_output(run, OUTPUT_HISTORY, false, config, error);
    if (stream < 0)
        return stream;
    struct archive_stream body = {.is_resumed = run->serial == archive->followed};
    int result = channel_send(helper_channel(archive->archiver), MESSAGE_ARCHIVE_STREAM, &body,
                              sizeof(body), stream);
    archive->followed = run->serial;
    archive->is_following = true;
    return result < 0 ? error_from_errno(error, result, "its archiver is not answering") : 0;
}

void archive_settle(struct archive *archive, struct run *run, const char *config)
{
    struct error error;
    bool is_new = run && run->phase == RUN_RUNNING &&
                  (run->serial != archive->followed || !archive->is_following);
    if ((!archive->archiver && launch(archive, &error) < 0) ||
        (is_new && follow(archive, run, config, &error) < 0))
        lose_archiver(archive, error.message);
}

static void on_grace_over(evutil_socket_t fd, short events, void *user)
{
    log_line(user, LOG_WARNING, "its archiver did not finish in time, and was killed");
    archive_free(user);
}

void archive_dismiss(struct archive *archive, struct run *run)
{
    if (!archive)
        return;
    archive->server->n_dismissed_archives++;
    archive->last_run = run ? run_ref(run) : NULL;
    archive->grace = evtimer_new(archive->server->loop, on_grace_over, archive);
    struct timeval grace = duration_to_timeval(HELPER_GRACE);
    evtimer_add(archive->grace, &grace);
    if (shutdown(helper_channel(archive->archiver), SHUT_WR) < 0)
        archive_free(archive);
}

int archive_open_output(struct archive *archive, bool resolved, const char *text,
                        struct error *error)
{
    if (!archive->archiver)
        return error_set(error, ERROR_BUSY, "the history cannot be read just now: %s",
                         archive->status.problem);
    return channel_open_output(helper_channel(archive->archiver), OUTPUT_SAVE, resolved, text,
                               error);
}

json_object *archive_describe(const struct archive *archive)
{
    const struct archive_status *status = &archive->status;
    json_object *tree = json_object_new_object();
    if (status->n_segments > 0) {
        tree_set_string(tree, "from", wall_format_utc(MIN(status->from, WALL_MAX)).text);
        tree_set_string(tree, "to", wall_format_utc(MIN(status->to, WALL_MAX)).text);
        tree_set_uint(tree, "duration", status->length);
    }
    tree_set_uint(tree, "bytes", status->bytes);
    tree_set_uint(tree, "segments", status->n_segments);
    tree_set_uint(tree, "incidents", status->n_incidents);
    tree_set_uint(tree, "unsaved_incidents", status->n_uncollected);
    tree_set_uint(tree, "skipped", status->n_skipped);
    tree_set_uint(tree, "damaged", status->n_damaged);
    tree_set_uint(tree, "unstored", status->n_unstored);
    if (status->problem[0] != '\0')
        tree_set_string(tree, "error", status->problem);
    return tree;
}
