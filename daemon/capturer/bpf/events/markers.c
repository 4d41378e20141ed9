#include "daemon/capturer/bpf/events/markers.h"

#include "daemon/capturer/feed.h"
#include "daemon/capturer/files/creator.h"
#include "daemon/capturer/kernel/programs.h"
#include "daemon/host/proc.h"
#include "proto/base/table.h"

#define KPERF_KDEBUG_CONSTANTS_ONLY
#include "daemon/host/root.h"
#include "kperf/kdebug.h"

struct seen_file {
    uint32_t id;
    int fd; /* open while the answer is awaited */
    bool is_marked;
    /* Its parts may be built with either version of the header. */
    struct attachment *attachments[2];
};

static void complain(struct markers *markers, uint32_t id, const struct error *error)
{
    const struct file_origin *origin = files_origin(markers->capturer->files, id);
    feed_note(markers->capturer, "the events that %.300s emits may be missing: %.1500s",
              origin ? origin->path : "a file", error->message);
}

static int listen_to(struct markers *markers, struct seen_file *file,
                     const struct probe_answer *answer, struct error *error)
{
    if (markers->n_marked == MARKED_FILES_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "a session listens to at most %d files",
                         MARKED_FILES_MAX);
    markers->n_marked++;
    file->is_marked = true;
    for (size_t i = 0; i < answer->n_places && i < ARRAY_LENGTH(file->attachments); i++) {
        const struct probe_place *place = &answer->places[i];
        const char *program = place->role == ROLE_EMIT ? "event_from_probe" : NULL;
        if (attachment_new_uprobe(markers->attachments, file->fd, place, 1, program, 0,
                                  &file->attachments[i], error) < 0)
            return error_code(error);
    }
    return 0;
}

void markers_on_answer(void *user, const struct probe_answer *answer)
{
    struct markers *markers = user;
    struct error error;
    struct seen_file *file = TABLE_FIND(&markers->seen, answer->ticket);
    if (!file || file->fd < 0)
        return;
    if (answer->n_places > 0 && listen_to(markers, file, answer, &error) < 0)
        complain(markers, file->id, &error);
    close_fd(&file->fd);
}

void markers_on_mapping(struct markers *markers, const struct tracked_mapping *mapping)
{
    const struct file_origin *origin =
        markers->listening ? files_origin(markers->capturer->files, mapping->file_id) : NULL;
    if (!origin || TABLE_FIND(&markers->seen, mapping->file_id))
        return;
    AUTO_CLOSE int proc = proc_open((pid_t)mapping->pid);
    AUTO_CLOSE int path_fd = locate_mapped_file((struct opener){creator_open, markers->capturer},
                                                proc, origin->root, &mapping->file);
    int fd = path_fd < 0 ? path_fd : path_reopen(path_fd);
    if (fd < 0)
        return;
    *TABLE_INSERT(&markers->seen, mapping->file_id, struct seen_file, NULL) =
        (struct seen_file){.id = mapping->file_id, .fd = fd};
    struct error error;
    if (ask_later(markers->asker, fd, QUESTION_MARKER, KPERF_KDEBUG_PROVIDER ":" KPERF_KDEBUG_PROBE,
                  mapping->file_id, &error) < 0)
        complain(markers, mapping->file_id, &error);
}

void markers_prune(struct markers *markers)
{
    TABLE_FOREACH (struct seen_file, file, &markers->seen) {
        if (markers->listening && files_origin(markers->capturer->files, file->id))
            continue;
        markers->n_marked -= file->is_marked;
        ARRAY_FOREACH (attachment, file->attachments, ARRAY_LENGTH(file->attachments))
            attachment_free(*attachment);
        close_fd(&file->fd);
        table_remove(&markers->seen, file);
    }
}

void markers_report(struct markers *markers)
{
    uint32_t pid = __atomic_exchange_n(
        &markers->capturer->kernel_side->bss->event_settings.killed_pid, 0, __ATOMIC_RELAXED);
    if (pid != 0)
        feed_note(markers->capturer,
                  "process %u was killed by its seccomp filter, which forbids the syscall that "
                  "carries an event of <kperf/kdebug.h> (getpid, in the header's first version); "
                  "rebuild it with the current header, or allow that call",
                  pid);
}

void markers_select(struct markers *markers)
{
    if (markers->capturer->config->events.hears_programs) {
        attachments_want(markers->attachments);
        programs_want(markers->capturer->programs, "event_from_probe");
        programs_want(markers->capturer->programs, "event_program_killed");
    }
    /* At the start, the target's mappings are read before this feature is armed. */
    if (!markers->capturer->running)
        markers->listening = markers->capturer->config->events.hears_programs;
}

int markers_arm(struct markers *markers, struct error *error)
{
    bool was_listening = markers->listening;
    markers->listening = markers->capturer->config->events.hears_programs;
    if (markers->listening && !was_listening)
        tracker_rescan(markers->capturer->tracker, clock_now());
    markers_prune(markers);
    return ask_wait(markers->asker, error);
}
