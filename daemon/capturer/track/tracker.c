#include "daemon/capturer/track/tracker.h"

#include "daemon/capturer/backend.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/files/jit.h"
#include "daemon/capturer/files/uses.h"
#include "daemon/capturer/track/membership.h"
#include "daemon/host/maps.h"
#include "daemon/host/proc.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/table.h"
#include "proto/base/text.h"

#include <sys/pidfd.h>

struct tracked {
    pid_t pid;
    struct root *root;
    struct file_uses uses;
    bool leaving;     /* its leader has exited, and other threads may still run */
    uint64_t gone_at; /* when they were all found to have exited, or 0 */
};

struct scan {
    struct tracker *tracker;
    struct tracked *process;
    int proc;
    uint64_t time;
};

static void feed_event(struct tracker *tracker, uint16_t kind, uint64_t time, pid_t pid, pid_t tid)
{
    struct raw_header header = feed_header(kind, time, pid, tid);
    feed_record(tracker->capturer, &header, sizeof(header), NULL);
}

/* Starts afresh, and takes over the reference to ROOT. */
static struct tracked *track(struct tracker *tracker, pid_t pid, struct root *root)
{
    struct tracked *process = TABLE_INSERT(&tracker->processes, pid, struct tracked, NULL);
    root_unref(process->root);
    uses_done(tracker->capturer->files, &process->uses);
    *process = (struct tracked){.pid = pid, .root = root};
    return process;
}

static void untrack(struct tracker *tracker, struct tracked *process, uint64_t time)
{
    feed_event(tracker, RAW_PROCESS_EXIT, time, process->pid, process->pid);
    if (tracker->capturer->backend->on_process_exit)
        tracker->capturer->backend->on_process_exit(tracker->capturer->backend_state, process->pid);
    root_unref(process->root);
    uses_done(tracker->capturer->files, &process->uses);
    table_remove(&tracker->processes, process);
}

static void announce_mapping(struct tracker *tracker, struct tracked *process, int proc,
                             struct tracked_mapping *mapping)
{
    const struct mapped_file *file = &mapping->file;
    if (!membership_may_read(tracker->capturer->membership, process->pid))
        return;
    if (path_is_jit_dump(file->path)) {
        jit_sites_add_dump(tracker->capturer->jit_sites, process->pid, proc, process->root, file);
        return;
    }
    bool is_32bit_vdso = file->start <= UINT32_MAX && text_equal(file->path, VDSO_PATH);
    mapping->file_id = is_32bit_vdso
                           ? files_announce_vdso(tracker->capturer->files, proc, file)
                           : files_announce(tracker->capturer->files, proc, process->root, file);
    if (is_32bit_vdso && mapping->file_id == 0)
        return;
    if (path_is_memory(file->path) &&
        jit_sites_add(tracker->capturer->jit_sites, process->pid, proc))
        feed_event(tracker, RAW_WRITES_MAP, mapping->time, process->pid, process->pid);
    uses_map(tracker->capturer->files, &process->uses, file->start, file->end, mapping->file_id);

    struct raw_mapping raw = {
        .header = feed_header(RAW_MAPPING, mapping->time, mapping->pid, mapping->pid),
        .start = file->start,
        .end = file->end,
        .offset = file->offset,
        .file = mapping->file_id,
    };
    feed_record(tracker->capturer, &raw, offsetof(struct raw_mapping, path), file->path);
    if (tracker->capturer->backend->on_mapping)
        tracker->capturer->backend->on_mapping(tracker->capturer->backend_state, mapping);
}

static void announce_copy(const struct mapped_file *file, void *user)
{
    const struct scan *scan = user;
    struct capturer *capturer = scan->tracker->capturer;
    struct tracked *process = scan->process;
    const struct mapped_file *anchor = file->anchor;
    if (!anchor || !membership_may_read(capturer->membership, process->pid))
        return;
    struct raw_copied_code raw = {
        feed_header(RAW_COPIED_CODE, scan->time, process->pid, process->pid),
        file->start,
        file->end,
        anchor->start,
        anchor->offset,
        anchor->is_code,
        files_announce(capturer->files, scan->proc, process->root, anchor)};
    if (raw.file == 0)
        return;
    uses_add(capturer->files, &process->uses, file->start, file->end, raw.file);
    feed_record(capturer, &raw, sizeof(raw), NULL);
}

static void on_scanned(const struct mapped_file *file, void *user)
{
    const struct scan *scan = user;
    struct tracked_mapping mapping = {.time = scan->time, .pid = scan->process->pid, .file = *file};
    announce_mapping(scan->tracker, scan->process, scan->proc, &mapping);
    announce_copy(file, user);
}

static bool has_exited(pid_t pid)
{
    AUTO_CLOSE int pidfd = pidfd_open(pid, 0);
    return pidfd < 0 ? errno == ESRCH || errno == EINVAL || errno == ENOENT
                     : pidfd_has_exited(pidfd);
}

void tracker_add(struct tracker *tracker, pid_t pid, bool scan, uint64_t time)
{
    bool leaderless = false;
    AUTO_CLOSE int proc = maps_open_process(pid, &leaderless);
    struct tracked *process = track(tracker, pid, root_of_process(tracker->capturer->roots, proc));
    process->leaving = leaderless;
    if (scan)
        maps_read(proc, on_scanned, &(struct scan){tracker, process, proc, time});
}

bool tracker_has(struct tracker *tracker, pid_t pid)
{
    return TABLE_FIND(&tracker->processes, pid) != NULL;
}

bool tracker_is_empty(struct tracker *tracker)
{
    return table_count(&tracker->processes) == 0;
}

void tracker_on_fork(struct tracker *tracker, uint64_t time, pid_t parent_pid, pid_t pid)
{
    struct tracked *previous = TABLE_FIND(&tracker->processes, pid);
    if (previous && previous->leaving)
        untrack(tracker, previous, time);

    struct tracked *parent = TABLE_FIND(&tracker->processes, parent_pid);
    bool follows = parent && tracker->capturer->config->target.descendants &&
                   membership_passes_on(tracker->capturer->membership, parent_pid, time);
    if (!follows && tracker->capturer->config->target.kind != TARGET_ALL)
        return;
    struct tracked *child = track(tracker, pid, parent ? root_ref(parent->root) : NULL);
    if (parent)
        uses_copy(tracker->capturer->files, &child->uses, &parent->uses);
    struct raw_fork raw = {.header = feed_header(RAW_FORK, time, pid, pid), .parent = parent_pid};
    feed_record(tracker->capturer, &raw, sizeof(raw), NULL);
}

void tracker_on_exec(struct tracker *tracker, uint64_t time, pid_t pid)
{
    struct tracked *process = TABLE_FIND(&tracker->processes, pid);
    if (!process)
        return;
    /* If the process is already gone, the root that it inherited is the best there is. */
    AUTO_CLOSE int proc = proc_open(pid);
    track(tracker, pid, root_of_process(tracker->capturer->roots, proc) ?: root_ref(process->root));
    feed_event(tracker, RAW_EXEC, time, pid, pid);
}

void tracker_on_mapping(struct tracker *tracker, struct tracked_mapping *mapping)
{
    struct tracked *process = TABLE_FIND(&tracker->processes, mapping->pid);
    if (!process)
        return;
    AUTO_CLOSE int proc = maps_open_process(process->pid, NULL);
    mapping->file.time = mapping->time;
    /* Only the neighbours tell a copy from what took the place of a library that was unloaded. */
    const struct mapped_file *file = &mapping->file;
    bool may_be_copy = uses_overlap(&process->uses, file->start, file->end) &&
                       (path_is_memory(file->path) || strstr(file->path, DELETED_SUFFIX));
    announce_mapping(tracker, process, proc, mapping);
    if (may_be_copy)
        maps_read(proc, announce_copy, &(struct scan){tracker, process, proc, mapping->time});
}

void tracker_on_thread_exit(struct tracker *tracker, uint64_t time, pid_t pid, pid_t tid)
{
    struct tracked *process = TABLE_FIND(&tracker->processes, pid);
    if (!process)
        return;
    process->leaving |= pid == tid;
    feed_event(tracker, RAW_THREAD_EXIT, time, pid, tid);
}

void tracker_settle(struct tracker *tracker, uint64_t time)
{
    for (struct membership_notice notice;
         membership_take(tracker->capturer->membership, time, &notice);) {
        struct tracked *process = TABLE_FIND(&tracker->processes, notice.pid);
        if (notice.change == MEMBERSHIP_REVOKED && process)
            untrack(tracker, process, time);
        else if (notice.change != MEMBERSHIP_REVOKED && !process && notice.pid != 0)
            tracker_add(tracker, (pid_t)notice.pid, true, notice.time);
    }
}

/* What a process no longer maps stays in the worker, where it does no harm: no code runs there. */
void tracker_rescan(struct tracker *tracker, uint64_t time)
{
    TABLE_FOREACH (struct tracked, process, &tracker->processes) {
        if (has_exited(process->pid))
            process->leaving = true;
        else
            tracker_add(tracker, process->pid, true, time);
    }
    if (tracker->discover)
        tracker->discover(tracker->capturer, time);
}

/* A thread may have run, and forked, between TIME and the look at its process. So the process is
 * dropped only once the records up to that look have been seen. */
void tracker_reap(struct tracker *tracker, uint64_t time)
{
    TABLE_FOREACH (struct tracked, process, &tracker->processes) {
        if (process->gone_at != 0 && process->gone_at <= time)
            untrack(tracker, process, time);
        else if (process->leaving && process->gone_at == 0 && has_exited(process->pid))
            process->gone_at = clock_now();
    }
    files_forget_idle(tracker->capturer->files, time);
}
