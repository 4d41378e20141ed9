#include "daemon/capture/events/attachment.h"

#include "daemon/capture/bpf/percpu.h"
#include "daemon/capture/bpf/programs.h"
#include "daemon/capture/feed.h"
#include "proto/util/file.h"
#include "proto/util/table.h"

#include <sched.h>
#include <sys/queue.h>

#define UPROBE_TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"
/* The layout of a uprobe's config, from the files in format/ beside that one. */
#define UPROBE_RETURN_BIT 0x1
#define UPROBE_SEMAPHORE_SHIFT 32

struct binding {
    struct bpf_link *link; /* owns the event if there is a program */
    int fd;
    bool is_alive; /* its process was in the latest list */
};

struct attachment {
    LIST_ENTRY(attachment) followers;
    struct perf_event_attr attr;
    char path[32];
    const char *program;
    uint64_t cookie;
    bool follows;
    struct table bindings; /* by thread or process id */
    struct percpu_event *on_cpus;
};

static LIST_HEAD(, attachment) followers;
static size_t n_process_probes;

void attachments_want(void)
{
    programs_want("list_target_threads");
}

bool attachments_follow_threads(void)
{
    return capturer.setup.restricted || capturer.config->target.kind == TARGET_PIDS;
}

static void unbind(struct attachment *attachment, struct binding *binding)
{
    bpf_link__destroy(binding->link);
    close_fd(&binding->fd);
    table_remove(&attachment->bindings, binding);
    n_process_probes -= attachment->follows;
}

/* A thread that has exited meanwhile is no error. */
static int bind_to(struct attachment *attachment, pid_t id, int cpu, struct error *error)
{
    AUTO_CLOSE int fd = perf_open(&attachment->attr, id, cpu, error);
    if (fd < 0)
        return errno == ESRCH ? 0 : fd;
    struct bpf_link *link = NULL;
    if (attachment->program) {
        LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = attachment->cookie);
        link =
            bpf_program__attach_perf_event_opts(programs_find(attachment->program), fd, &options);
        if (!link)
            return errno == ENODEV ? 0 : error_from_errno(error, errno, "cannot attach to it");
        take_fd(&fd);
    }
    *TABLE_INSERT(&attachment->bindings, id, struct binding, NULL) =
        (struct binding){link, take_fd(&fd), true};
    n_process_probes += attachment->follows;
    return 0;
}

static bool make_room(void)
{
    struct attachment *attachment;
    LIST_FOREACH (attachment, &followers, followers)
        TABLE_FOREACH (struct binding, binding, &attachment->bindings)
            if (n_process_probes >= PROCESS_PROBES_MAX && !binding->is_alive)
                unbind(attachment, binding);
    return n_process_probes < PROCESS_PROBES_MAX;
}

static int bind_to_process(struct attachment *attachment, pid_t pid, struct error *error)
{
    if (n_process_probes >= PROCESS_PROBES_MAX && !make_room())
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "the target's processes need more than %d probes together; probe fewer "
                         "places or fewer processes",
                         PROCESS_PROBES_MAX);
    return bind_to(attachment, pid, -1, error);
}

/* Fills the empty table PROCESSES with the target's. */
static int list_processes(struct table *processes, struct error *error)
{
    AUTO_BUFFER struct buffer output = {0};
    if (programs_iterate("list_target_threads", &output, error) < 0)
        return error_code(error);
    const struct listed_thread *threads = (const struct listed_thread *)output.data;
    ARRAY_FOREACH (thread, threads, output.length / sizeof(*threads))
        *TABLE_INSERT(processes, thread->pid, pid_t, NULL) = (pid_t)thread->pid;
    return 0;
}

static int follow_processes(struct attachment *attachment, const struct table *processes,
                            struct error *error)
{
    TABLE_FOREACH (struct binding, binding, &attachment->bindings) {
        bool is_listed = table_find(processes, table_key(binding), sizeof(pid_t));
        /* One that was dead and is listed again is another process with the same id. */
        if (is_listed && !binding->is_alive)
            unbind(attachment, binding);
        else
            binding->is_alive = is_listed;
    }
    TABLE_FOREACH (pid_t, pid, processes)
        if (!TABLE_FIND(&attachment->bindings, *pid) &&
            bind_to_process(attachment, *pid, error) < 0)
            return error_code(error);
    return 0;
}

static int bind_to_processes(struct attachment *attachment, struct error *error)
{
    CLEANUP(table_done) struct table processes = {0};
    attachment->follows = true;
    LIST_INSERT_HEAD(&followers, attachment, followers);
    return list_processes(&processes, error) ?: follow_processes(attachment, &processes, error);
}

static int bind_to_threads(struct attachment *attachment, struct error *error)
{
    AUTO_BUFFER struct buffer output = {0};
    if (programs_iterate("list_target_threads", &output, error) < 0)
        return error_code(error);
    attachment->attr.inherit = 1;
    const struct listed_thread *threads = (const struct listed_thread *)output.data;
    ARRAY_FOREACH (thread, threads, output.length / sizeof(*threads))
        if (bind_to(attachment, (pid_t)thread->tid, -1, error) < 0)
            return error_code(error);
    return 0;
}

static struct attachment *allocate(const struct perf_event_attr *attr, const char *program,
                                   uint64_t cookie)
{
    struct attachment *attachment = xmalloc(sizeof(*attachment));
    *attachment = (struct attachment){.attr = *attr, .program = program, .cookie = cookie};
    return attachment;
}

static int hand_over(struct attachment *attachment, int result, struct attachment **owner)
{
    if (result < 0)
        attachment_free(attachment);
    else
        *owner = attachment;
    return result;
}

int attachment_new_uprobe(int file, const struct probe_place *place, bool at_return,
                          const char *program, uint64_t cookie, struct attachment **result,
                          struct error *error)
{
    AUTO_BUFFER struct buffer type = {0};
    if (file_read(UPROBE_TYPE_PATH, KIB, &type) < 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "this kernel has no uprobes; it needs CONFIG_UPROBE_EVENTS");
    struct perf_event_attr attr = {
        .type = strtoul(buffer_string(&type), NULL, 10),
        .config = place->semaphore << UPROBE_SEMAPHORE_SHIFT | (at_return ? UPROBE_RETURN_BIT : 0),
        .probe_offset = place->offset,
    };
    struct attachment *attachment = allocate(&attr, program, cookie);
    snprintf(attachment->path, sizeof(attachment->path), "/proc/self/fd/%d", file);
    attachment->attr.uprobe_path = (uintptr_t)attachment->path;
    bool is_narrow = capturer.setup.restricted || !capturer.config->target.descendants;
    return hand_over(attachment,
                     is_narrow ? bind_to_processes(attachment, error)
                               : bind_to(attachment, -1, sched_getcpu(), error),
                     result);
}

int attachment_new(const struct perf_event_attr *attr, const char *program, uint64_t cookie,
                   struct attachment **result, struct error *error)
{
    struct attachment *attachment = allocate(attr, program, cookie);
    int outcome = 0;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        outcome = bind_to(attachment, 0, -1, error);
    else if (attachments_follow_threads())
        outcome = bind_to_threads(attachment, error);
    else
        outcome = percpu_event_new(attr, program, cookie, &attachment->on_cpus, error);
    return hand_over(attachment, outcome, result);
}

void attachment_free(struct attachment *attachment)
{
    if (!attachment)
        return;
    TABLE_FOREACH (struct binding, binding, &attachment->bindings)
        unbind(attachment, binding);
    if (attachment->follows)
        LIST_REMOVE(attachment, followers);
    percpu_event_free(attachment->on_cpus);
    free(attachment);
}

void attachments_follow(uint32_t pid)
{
    static bool has_complained;
    struct attachment *attachment = LIST_FIRST(&followers);
    const struct binding *known = attachment ? TABLE_FIND(&attachment->bindings, pid) : NULL;
    if (!attachment || (known && known->is_alive))
        return;
    struct error error;
    CLEANUP(table_done) struct table processes = {0};
    int result = list_processes(&processes, &error);
    for (; attachment && result == 0; attachment = LIST_NEXT(attachment, followers))
        result = follow_processes(attachment, &processes, &error);
    if (result < 0 && !has_complained)
        feed_note("a new process has no probes, so its events are missing: %s", error.message);
    has_complained |= result < 0;
}
