#include "daemon/capture/tracker.h"

#include "daemon/capture/backend.h"
#include "daemon/capture/feed.h"
#include "daemon/link/proc.h"
#include "proto/util/table.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/sysmacros.h>

struct tracked {
    pid_t pid;
    struct root *root;
    bool leaving; /* its leader has exited, and other threads may still run */
};

static struct table processes;

static struct tracked *track(pid_t pid, struct root *root)
{
    struct tracked *process = TABLE_INSERT(&processes, pid, struct tracked, NULL);
    root_unref(process->root);
    *process = (struct tracked){.pid = pid, .root = root};
    return process;
}

static void untrack(struct tracked *process, uint64_t time)
{
    struct raw_header header = feed_header(RAW_PROCESS_EXIT, time, process->pid, process->pid);
    feed_record(&header, sizeof(header), NULL);
    root_unref(process->root);
    table_remove(&processes, process);
}

static void announce_mapping(struct tracked *process, int proc, struct tracked_mapping *mapping)
{
    mapping->file_id = files_announce(proc, process->root, &mapping->file);
    struct raw_mapping raw = {
        .header = feed_header(RAW_MAPPING, mapping->time, mapping->pid, mapping->pid),
        .start = mapping->file.start,
        .end = mapping->file.end,
        .offset = mapping->file.offset,
        .file = mapping->file_id,
    };
    feed_record(&raw, offsetof(struct raw_mapping, path), mapping->file.path);
    if (capturer.backend->on_mapping)
        capturer.backend->on_mapping(mapping);
}

static bool parse_maps_line(char *line, struct mapped_file *file)
{
    char permissions[5];
    unsigned major = 0;
    unsigned minor = 0;
    int path_offset = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &file->start,
               &file->end, permissions, &file->offset, &major, &minor, &file->inode,
               &path_offset) < 7)
        return false;
    line[strcspn(line, "\n")] = '\0';
    file->device = makedev(major, minor);
    file->path = path_offset > 0 && line[path_offset - 1] != '\0' ? line + path_offset : "";
    return permissions[2] == 'x';
}

static void scan_mappings(struct tracked *process, uint64_t time)
{
    AUTO_CLOSE int proc = proc_open(process->pid);
    int fd = openat(proc, "maps", O_RDONLY | O_CLOEXEC);
    AUTO_FCLOSE FILE *maps = fd >= 0 ? fdopen(fd, "r") : NULL;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (maps && getline(&line, &capacity, maps) > 0) {
        struct tracked_mapping mapping = {.time = time, .pid = process->pid};
        if (parse_maps_line(line, &mapping.file))
            announce_mapping(process, proc, &mapping);
    }
}

static bool has_exited(pid_t pid)
{
    AUTO_CLOSE int pidfd = pidfd_open(pid, 0);
    return pidfd < 0 ? errno == ESRCH || errno == EINVAL || errno == ENOENT
                     : pidfd_has_exited(pidfd);
}

void tracker_add(pid_t pid, bool scan, uint64_t time)
{
    AUTO_CLOSE int proc = proc_open(pid);
    struct tracked *process = track(pid, root_of_process(proc));
    process->leaving = has_exited(pid);
    if (scan)
        scan_mappings(process, time);
}

bool tracker_has(pid_t pid)
{
    return TABLE_FIND(&processes, pid) != NULL;
}

bool tracker_is_empty(void)
{
    return table_count(&processes) == 0;
}

void tracker_on_fork(uint64_t time, pid_t parent_pid, pid_t child)
{
    struct tracked *previous = TABLE_FIND(&processes, child);
    if (previous && previous->leaving)
        untrack(previous, time);

    struct tracked *parent = TABLE_FIND(&processes, parent_pid);
    bool follows = parent && capturer.config->target.descendants;
    if (!follows && capturer.config->target.kind != TARGET_ALL)
        return;
    track(child, parent ? root_ref(parent->root) : NULL);
    struct raw_fork raw = {.header = feed_header(RAW_FORK, time, child, child),
                           .parent = parent_pid};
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
    struct raw_header header = feed_header(RAW_EXEC, time, pid, pid);
    feed_record(&header, sizeof(header), NULL);
}

void tracker_on_mapping(struct tracked_mapping *mapping)
{
    struct tracked *process = TABLE_FIND(&processes, mapping->pid);
    if (!process)
        return;
    AUTO_CLOSE int proc = proc_open(process->pid);
    announce_mapping(process, proc, mapping);
}

void tracker_on_thread_exit(uint64_t time, pid_t pid, pid_t tid)
{
    struct tracked *process = TABLE_FIND(&processes, pid);
    if (!process)
        return;
    process->leaving |= pid == tid;
    struct raw_header header = feed_header(RAW_THREAD_EXIT, time, pid, tid);
    feed_record(&header, sizeof(header), NULL);
}

void tracker_rescan(uint64_t time)
{
    TABLE_FOREACH (struct tracked, process, &processes) {
        process->leaving = has_exited(process->pid);
        scan_mappings(process, time);
    }
}

void tracker_reap(uint64_t time)
{
    TABLE_FOREACH (struct tracked, process, &processes)
        if (process->leaving && has_exited(process->pid))
            untrack(process, time);
}
