/* kperfd-archiver: keeps one standing session's history on disk, and answers saves from it.
 *
 *   worker -> keeper -> spool -> the shelf's segments -> extract -> sender -> daemon
 *
 * It is a process of its own, so that a disk which hangs holds up nothing else. It lasts across the
 * session's runs, and ends when the daemon has gone and the stream is over. */
#include "daemon/archiver/job.h"
#include "daemon/host/sandbox.h"
#include "daemon/ipc/channel.h"
#include "proto/config/config.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

/* How often it looks at the time when nothing comes. */
#define IDLE_MS 1000

struct archiver {
    struct shelf shelf;
    struct keeper keeper;
    struct jobs jobs;
    int daemon; /* -1 once it has gone */
};

static void on_message(struct archiver *archiver, struct message *message)
{
    const struct output_request *request = MESSAGE_BODY(message, struct output_request);
    const struct archive_stream *stream = MESSAGE_BODY(message, struct archive_stream);
    if (message->type == MESSAGE_ARCHIVE_STREAM && stream)
        keeper_follow(&archiver->keeper, take_fd(&message->fd),
                      stream->is_resumed ? PAUSE_UNWRITABLE : PAUSE_STOPPED);
    if (message->type == MESSAGE_OUTPUT && request)
        jobs_add_save(&archiver->jobs, take_fd(&message->fd), request->resolved,
                      (struct span){request->text, strlen(request->text)});
    close_fd(&message->fd);
}

static void open_shelf(struct shelf *shelf)
{
    struct error error;
    bool was_closed = shelf->folder < 0;
    size_t count = shelf->segments.count;
    if (shelf_open(shelf, &error) < 0)
        shelf_note_problem(shelf, &error);
    else if (was_closed)
        shelf_note_problem(shelf, NULL);
    shelf_prune(shelf);
    if (was_closed || shelf->segments.count != count)
        shelf_send_status(shelf);
}

static void wait_for_work(struct archiver *archiver)
{
    struct pollfd fds[] = {{archiver->keeper.stream, POLLIN, 0},
                           {archiver->daemon, POLLIN, 0},
                           {archiver->jobs.bell, POLLIN, 0}};
    if (poll(fds, ARRAY_LENGTH(fds), IDLE_MS) == 0 && archiver->keeper.stream < 0)
        open_shelf(&archiver->shelf);
    if (fds[0].revents)
        keeper_read(&archiver->keeper);
    struct message message;
    int received = fds[1].revents ? channel_receive(archiver->daemon, &message, false) : 0;
    if (received > 0)
        on_message(archiver, &message);
    if (received < 0)
        archiver->daemon = -1;
    if (fds[2].revents)
        eventfd_read(archiver->jobs.bell, &(eventfd_t){0});
}

static int set_up(struct archiver *archiver, struct error *error)
{
    struct message message;
    const struct archive_setup *setup =
        channel_receive(archiver->daemon, &message, true) > 0 && message.type == MESSAGE_SETUP
            ? MESSAGE_BODY(&message, struct archive_setup)
            : NULL;
    if (!setup)
        return error_set(error, ERROR_INTERNAL, "this is a part of kperfd; only kperfd starts it");
    shelf_init(&archiver->shelf, setup->path, setup->limits, archiver->daemon);
    archiver->keeper = (struct keeper){&archiver->shelf, jobs_add_incident, &archiver->jobs, -1};
    archiver->jobs = (struct jobs){&archiver->keeper, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (archiver->jobs.bell < 0)
        return error_from_errno(error, errno, "cannot create an eventfd");
    return sandbox_enter_with_files(error);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    clock_leave_namespace();
    struct archiver archiver = {.daemon = HELPER_FD_CONTROL};
    struct error error;
    if (set_up(&archiver, &error) < 0) {
        fprintf(stderr, "kperfd-archiver: %s\n", error.message);
        _exit(EXIT_FAILURE);
    }
    open_shelf(&archiver.shelf);
    while (archiver.daemon >= 0 || archiver.keeper.stream >= 0 || archiver.jobs.n_incidents > 0) {
        wait_for_work(&archiver);
        jobs_settle(&archiver.jobs);
    }
    /* A save's thread may still be waiting for its reader. */
    _exit(EXIT_SUCCESS);
}
