#include "daemon/capturer/bpf/events/markers.h"

#include "daemon/capturer/bpf/events/ask.h"
#include "daemon/capturer/bpf/events/attachment.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/files/creator.h"
#include "daemon/capturer/kernel/programs.h"
#include "daemon/host/proc.h"
#include "daemon/ipc/lookup.h"
#include "proto/base/table.h"

#define KPERF_KDEBUG_CONSTANTS_ONLY
#include "kperf/kdebug.h"

struct seen_file {
    uint32_t id;
    int fd; /* open while the answer is awaited */
    bool is_marked;
    struct attachment
        *attachments[2]; /* its parts may be built with either version of the header */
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

static int listen_to(struct seen_file *file, const struct probe_answer *answer, struct error *error)
{
    if (n_marked == MARKED_FILES_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "a session listens to at most %d files",
                         MARKED_FILES_MAX);
    n_marked++;
    file->is_marked = true;
    for (size_t i = 0; i < answer->n_places && i < ARRAY_LENGTH(file->attachments); i++) {
        const struct probe_place *place = &answer->places[i];
        const char *program = place->role == ROLE_EMIT ? "event_from_probe" : NULL;
        if (attachment_new_uprobe(file->fd, place, 1, program, 0, &file->attachments[i], error) < 0)
            return error_code(error);
    }
    return 0;
}

static void on_answer(const struct probe_answer *answer)
{
    struct error error;
    struct seen_file *file = TABLE_FIND(&files, answer->ticket);
    if (!file || file->fd < 0)
        return;
    if (answer->n_places > 0 && listen_to(file, answer, &error) < 0)
        complain(file->id, &error);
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
        n_marked -= file->is_marked;
        ARRAY_FOREACH (attachment, file->attachments, ARRAY_LENGTH(file->attachments))
            attachment_free(*attachment);
        close_fd(&file->fd);
        table_remove(&files, file);
    }
}

void markers_report(void)
{
    uint32_t pid =
        __atomic_exchange_n(&kernel_side->bss->event_settings.killed_pid, 0, __ATOMIC_RELAXED);
    if (pid != 0)
        feed_note("process %u was killed by its seccomp filter, which forbids the syscall that "
                  "carries an event of <kperf/kdebug.h> (getpid, in the header's first version); "
                  "rebuild it with the current header, or allow that call",
                  pid);
}

void markers_select(void)
{
    if (capturer.config->events.hears_programs) {
        attachments_want();
        programs_want("event_from_probe");
        programs_want("event_program_killed");
    }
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
