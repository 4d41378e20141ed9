#include "daemon/capturer/plain/threads.h"

#include "daemon/host/proc.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <sys/param.h>

#define PROC_FILE_MAX (16 * MIB)

/* Processes still to be listed, by their numbers in /proc. */
struct walk {
    long *numbers;
    size_t count;
    size_t capacity;
    size_t level; /* of our pid namespace, below that of /proc */
    bool descendants;
};

static struct raw_thread *remember(struct threads *threads, uint32_t pid, uint32_t tid,
                                   const char *name)
{
    struct raw_thread *thread = TABLE_INSERT(&threads->by_tid, tid, struct raw_thread, NULL);
    *thread = (struct raw_thread){.pid = pid, .tid = tid, .visible_pid = pid, .visible_tid = tid};
    snprintf(thread->comm, sizeof(thread->comm), "%s", name);
    return thread;
}

struct raw_thread threads_describe(struct threads *threads, uint32_t pid, uint32_t tid)
{
    struct raw_thread *thread =
        TABLE_FIND(&threads->by_tid, tid) ?: remember(threads, pid, tid, "");
    const struct raw_thread *main_thread = TABLE_FIND(&threads->by_tid, pid);
    if (main_thread)
        memcpy(thread->process, main_thread->comm, sizeof(thread->process));
    return *thread;
}

void threads_observe(void *user, const struct perf_event_header *record, uint64_t time, int cpu)
{
    struct threads *threads = user;
    const struct perf_task_record *task = (const struct perf_task_record *)record;
    const struct perf_comm_record *comm = (const struct perf_comm_record *)record;
    if (record->type == PERF_RECORD_COMM) {
        remember(threads, comm->pid, comm->tid, comm->comm);
    } else if (record->type == PERF_RECORD_FORK) {
        struct raw_thread parent = threads_describe(threads, task->parent_pid, task->parent_tid);
        if (task->pid == task->parent_pid || threads->capturer->config->target.descendants)
            remember(threads, task->pid, task->tid, parent.comm);
    } else if (record->type == PERF_RECORD_EXIT) {
        struct raw_thread *thread = TABLE_FIND(&threads->by_tid, task->tid);
        if (thread)
            table_remove(&threads->by_tid, thread);
    }
}

/* KEY's line has an id for each pid namespace, from that of /proc down. 0 if LEVEL has none. */
static uint32_t id_at_level(const char *status, const char *key, size_t level)
{
    char *at = strstr(status, key);
    uint32_t id = 0;
    if (at)
        at += strlen(key);
    for (size_t i = 0; at && i <= level; i++)
        id = *at == '\t' ? strtoul(at, &at, 10) : 0;
    return id;
}

static bool is_excluded(struct threads *threads, uint32_t pid)
{
    ARRAY_FOREACH (process, threads->capturer->targets.items, threads->capturer->targets.count)
        if ((uint32_t)process->pid == pid)
            return false;
    ARRAY_FOREACH (process, threads->capturer->excluded.items, threads->capturer->excluded.count)
        if ((uint32_t)process->pid == pid)
            return true;
    return false;
}

static void list_thread(struct threads *threads, struct walk *walk, int folder)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *status = file_text_at(folder, "status", PROC_FILE_MAX, &text);
    uint32_t pid = id_at_level(status, "\nNStgid:", walk->level);
    uint32_t tid = id_at_level(status, "\nNSpid:", walk->level);
    if (tid == 0 || is_excluded(threads, pid) || TABLE_FIND(&threads->by_tid, tid))
        return;
    char *name = file_text_at(folder, "comm", PROC_FILE_MAX, &text);
    if (text.length > 0)
        name[text.length - 1] = '\0';
    remember(threads, pid, tid, name);
    if (!walk->descendants)
        return;
    char *children = file_text_at(folder, "children", PROC_FILE_MAX, &text);
    for (long child; (child = strtol(children, &children, 10)) > 0;)
        *ARRAY_PUSH(walk->numbers, walk->count, walk->capacity) = child;
}

static void list_process(struct threads *threads, struct walk *walk, int proc)
{
    AUTO_FOLDER DIR *tasks = folder_open(proc, "task");
    for (const char *task; (task = folder_next_subfolder(tasks));) {
        AUTO_CLOSE int folder = openat(dirfd(tasks), task, O_PATH | O_CLOEXEC);
        list_thread(threads, walk, folder);
    }
}

void threads_discover(struct threads *threads, pid_t pid, bool descendants)
{
    struct walk walk = {.level = MAX(proc_own_level(), 0), .descendants = descendants};
    AUTO_CLOSE int first = proc_open(pid);
    list_process(threads, &walk, first);
    while (walk.count > 0) {
        AUTO_FREE char *path = xasprintf("/proc/%ld", walk.numbers[--walk.count]);
        AUTO_CLOSE int proc = open(path, O_PATH | O_CLOEXEC);
        list_process(threads, &walk, proc);
    }
    free(walk.numbers);
}
