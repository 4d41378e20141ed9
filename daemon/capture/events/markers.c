#include "daemon/capture/events/markers.h"

#include "daemon/capture/creator.h"
#include "daemon/capture/events/ask.h"
#include "daemon/capture/events/attachment.h"
#include "daemon/capture/feed.h"
#include "daemon/link/lookup.h"
#include "daemon/link/proc.h"
#include "proto/util/table.h"

#define KPERF_KDEBUG_CONSTANTS_ONLY
#include "kperf/kdebug.h"

struct seen_file {
    uint32_t id;
    int fd; /* open while the answer is awaited, and then only if it has a semaphore */
    struct attachment *attachment;
};

static struct table files;
static size_t n_marked;
static bool listening;

static void complain(uint32_t id, const struct error *error)
{
    const struct file_origin *origin = files_origin(id);
    feed_note("the events that %.300s emits may be missing: %.1500s",
              origin ? origin->path : "a file", error->message);
}

static int raise_semaphore(struct seen_file *file, const struct probe_place *place,
                           struct error *error)
{
    if (n_marked == MARKED_FILES_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "a session listens to at most %d files",
                         MARKED_FILES_MAX);
    if (attachment_new_uprobe(file->fd, place, false, NULL, 0, &file->attachment, error) < 0)
        return error_code(error);
    n_marked++;
    return 0;
}

static void on_answer(const struct probe_answer *answer)
{
    struct error error;
    struct seen_file *file = TABLE_FIND(&files, answer->ticket);
    if (!file || file->fd < 0 || file->attachment)
        return;
    if (answer->n_places > 0 && raise_semaphore(file, &answer->places[0], &error) < 0)
        complain(file->id, &error);
    if (!file->attachment)
        close_fd(&file->fd);
}

void markers_on_mapping(const struct tracked_mapping *mapping)
{
    const struct file_origin *origin = listening ? files_origin(mapping->file_id) : NULL;
    if (!origin || TABLE_FIND(&files, mapping->file_id))
        return;
    AUTO_CLOSE int proc = proc_open((pid_t)mapping->pid);
    AUTO_CLOSE int path_fd = files_locate_by(creator_open, proc, origin->root, &mapping->file);
    int fd = path_fd < 0 ? path_fd : lookup_reopen(path_fd);
    if (fd < 0)
        return;
    *TABLE_INSERT(&files, mapping->file_id, struct seen_file, NULL) =
        (struct seen_file){.id = mapping->file_id, .fd = fd};
    struct error error;
    if (ask_later(fd, QUESTION_MARKER, KPERF_KDEBUG_PROVIDER ":" KPERF_KDEBUG_PROBE,
                  mapping->file_id, on_answer, &error) < 0)
        complain(mapping->file_id, &error);
}

void markers_prune(void)
{
    TABLE_FOREACH (struct seen_file, file, &files) {
        if (listening && files_origin(file->id))
            continue;
        n_marked -= file->attachment != NULL;
        attachment_free(file->attachment);
        close_fd(&file->fd);
        table_remove(&files, file);
    }
}

void markers_select(void)
{
    if (capturer.config->events.hears_programs)
        attachments_want();
    /* At the start, the target's mappings are read before this feature is armed. */
    if (!capturer.running)
        listening = capturer.config->events.hears_programs;
}

int markers_arm(struct error *error)
{
    bool was_listening = listening;
    listening = capturer.config->events.hears_programs;
    if (listening && !was_listening)
        tracker_rescan(clock_now());
    markers_prune();
    return ask_wait(error);
}
