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
    struct tracked *process;
    int proc;
    uint64_t time;
};

static struct table processes;
static tracker_discovery *discovery;

static void feed_event(uint16_t kind, uint64_t time, pid_t pid, pid_t tid)
{
    struct raw_header header = feed_header(kind, time, pid, tid);
    feed_record(&header, sizeof(header), NULL);
}

/* Starts afresh, and takes over the reference to ROOT. */
static struct tracked *track(pid_t pid, struct root *root)
{
    struct tracked *process = TABLE_INSERT(&processes, pid, struct tracked, NULL);
    root_unref(process->root);
    uses_done(&process->uses);
    *process = (struct tracked){.pid = pid, .root = root};
    return process;
}

static void untrack(struct tracked *process, uint64_t time)
{
    feed_event(RAW_PROCESS_EXIT, time, process->pid, process->pid);
    root_unref(process->root);
    uses_done(&process->uses);
    table_remove(&processes, process);
}

static void announce_mapping(struct tracked *process, int proc, struct tracked_mapping *mapping)
{
    const struct mapped_file *file = &mapping->file;
    if (!membership_may_read(process->pid))
        return;
    bool is_32bit_vdso = file->start <= UINT32_MAX && text_equal(file->path, VDSO_PATH);
    mapping->file_id =
        is_32bit_vdso ? files_announce_vdso(proc, file) : files_announce(proc, process->root, file);
    if (is_32bit_vdso && mapping->file_id == 0)
        return;
    if (path_is_memory(file->path))
        jit_sites_add(process->pid, proc);
    uses_map(&process->uses, file->start, file->end, mapping->file_id);

    struct raw_mapping raw = {
        .header = feed_header(RAW_MAPPING, mapping->time, mapping->pid, mapping->pid),
        .start = file->start,
        .end = file->end,
        .offset = file->offset,
        .file = mapping->file_id,
    };
    feed_record(&raw, offsetof(struct raw_mapping, path), file->path);
    if (capturer.backend->on_mapping)
        capturer.backend->on_mapping(mapping);
}

static void on_scanned(const struct mapped_file *file, void *user)
{
    const struct scan *scan = user;
    struct tracked_mapping mapping = {.time = scan->time, .pid = scan->process->pid, .file = *file};
    announce_mapping(scan->process, scan->proc, &mapping);
}

static bool has_exited(pid_t pid)
{
    AUTO_CLOSE int pidfd = pidfd_open(pid, 0);
    return pidfd < 0 ? errno == ESRCH || errno == EINVAL || errno == ENOENT
                     : pidfd_has_exited(pidfd);
}

void tracker_add(pid_t pid, bool scan, uint64_t time)
{
    bool leaderless = false;
    AUTO_CLOSE int proc = maps_open_process(pid, &leaderless);
    struct tracked *process = track(pid, root_of_process(proc));
    process->leaving = leaderless;
    if (scan)
        maps_read(proc, on_scanned, &(struct scan){process, proc, time});
}

void tracker_remove(pid_t pid, uint64_t time)
{
    struct tracked *process = TABLE_FIND(&processes, pid);
    if (process)
        untrack(process, time);
}

bool tracker_has(pid_t pid)
{
    return TABLE_FIND(&processes, pid) != NULL;
}

bool tracker_is_empty(void)
{
    return table_count(&processes) == 0;
}

void tracker_on_fork(uint64_t time, pid_t parent_pid, pid_t pid)
{
    struct tracked *previous = TABLE_FIND(&processes, pid);
    if (previous && previous->leaving)
        untrack(previous, time);

    struct tracked *parent = TABLE_FIND(&processes, parent_pid);
    bool follows =
        parent && capturer.config->target.descendants && membership_passes_on(parent_pid, time);
    if (!follows && capturer.config->target.kind != TARGET_ALL)
        return;
    struct tracked *child = track(pid, parent ? root_ref(parent->root) : NULL);
    if (parent)
        uses_copy(&child->uses, &parent->uses);
    struct raw_fork raw = {.header = feed_header(RAW_FORK, time, pid, pid), .parent = parent_pid};
    feed_record(&raw, sizeof(raw), NULL);
}

void tracker_on_exec(uint64_t time, pid_t pid)
{
    struct tracked *process = TABLE_FIND(&processes, pid);
    if (!process)
        return;
    /* If the process is already gone, the root that it inherited is the best there is. */
    AUTO_CLOSE int proc = proc_open(pid);
    track(pid, root_of_process(proc) ?: root_ref(process->root));
    feed_event(RAW_EXEC, time, pid, pid);
}

void tracker_on_mapping(struct tracked_mapping *mapping)
{
    struct tracked *process = TABLE_FIND(&processes, mapping->pid);
    if (!process)
        return;
    AUTO_CLOSE int proc = maps_open_process(process->pid, NULL);
    mapping->file.time = mapping->time;
    announce_mapping(process, proc, mapping);
}

void tracker_on_thread_exit(uint64_t time, pid_t pid, pid_t tid)
{
    struct tracked *process = TABLE_FIND(&processes, pid);
    if (!process)
        return;
    process->leaving |= pid == tid;
    feed_event(RAW_THREAD_EXIT, time, pid, tid);
}

void tracker_set_discovery(tracker_discovery *discover)
{
    discovery = discover;
}

/* What a process no longer maps stays in the worker, where it does no harm: no code runs there. */
void tracker_rescan(uint64_t time)
{
    TABLE_FOREACH (struct tracked, process, &processes) {
        if (has_exited(process->pid))
            process->leaving = true;
        else
            tracker_add(process->pid, true, time);
    }
    if (discovery)
        discovery(time);
}

/* A thread may have run, and forked, between TIME and the look at its process. So the process is
 * dropped only once the records up to that look have been seen. */
void tracker_reap(uint64_t time)
{
    TABLE_FOREACH (struct tracked, process, &processes) {
        if (process->gone_at != 0 && process->gone_at <= time)
            untrack(process, time);
        else if (process->leaving && process->gone_at == 0 && has_exited(process->pid))
            process->gone_at = clock_now();
    }
    files_forget_idle(time);
}
