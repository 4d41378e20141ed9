#include "daemon/capturer/bpf/events/attachment.h"

#include "daemon/capturer/bpf/events/uprobes.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/kernel/percpu.h"
#include "daemon/capturer/kernel/programs.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <sys/param.h>

/* Each pass over the threads finds those that were made while the last was being opened. */
#define PASSES_MAX 64
/* An event must outlast its thread for the sake of its heirs, so they pile up. With this many more
 * than twice what the target needed, all are opened afresh. */
#define SPARE_EVENTS_MAX 1024

struct events {
    int *fds;
    size_t count;
    size_t capacity;
};

struct attachment {
    LIST_ENTRY(attachment) link;
    struct perf_event_attr attr;
    const char *program; /* for each event; a uprobe's is attached once, for all */
    uint64_t cookie;
    struct events events;
    struct percpu_event *on_cpus;
    struct uprobe *uprobe;
    uint32_t serial; /* among the inherited uprobes; 0 for any other */
    size_t n_needed;
};

void attachments_want(struct attachments *attachments)
{
    programs_want(attachments->capturer->programs, "list_target_threads");
    programs_want(attachments->capturer->programs, "list_unprobed_threads");
    programs_want(attachments->capturer->programs, "probes_pass_on");
    programs_want(attachments->capturer->programs, "probes_follow_exec");
    programs_want(attachments->capturer->programs, "probes_follow_exit");
}

bool attachments_follow_threads(struct attachments *attachments)
{
    return attachments->capturer->setup.restricted ||
           attachments->capturer->config->target.kind == TARGET_PIDS;
}

static void events_done(struct events *events)
{
    ARRAY_FOREACH (fd, events->fds, events->count)
        close(*fd);
    free(events->fds);
    *events = (struct events){0};
}

/* Returns a descriptor that holds both the program and the event. */
static int attach_program(struct attachments *attachments, int event, const char *program,
                          uint64_t cookie)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
    return bpf_link_create(bpf_program__fd(programs_find(attachments->capturer->programs, program)),
                           event, BPF_PERF_EVENT, &options);
}

static void keep(struct events *events, int fd)
{
    *ARRAY_PUSH(events->fds, events->count, events->capacity) = fd;
}

/* A thread that has exited meanwhile is no error. */
static int open_on(struct attachments *attachments, struct attachment *attachment, pid_t tid,
                   int cpu, struct error *error)
{
    AUTO_CLOSE int fd = perf_open(&attachment->attr, tid, cpu, error);
    if (fd < 0)
        return errno == ESRCH ? 0 : fd;
    int kept = attachment->program
                   ? attach_program(attachments, fd, attachment->program, attachment->cookie)
                   : take_fd(&fd);
    if (kept < 0)
        return kept == -ENODEV ? 0 : error_from_errno(error, kept, "cannot attach to it");
    keep(&attachment->events, kept);
    return 0;
}

static int list_threads(struct attachments *attachments, const char *program, struct buffer *output,
                        const struct listed_thread **threads, size_t *count, struct error *error)
{
    int result = programs_iterate(attachments->capturer->programs, program, output, error);
    *threads = (const struct listed_thread *)output->data;
    *count = output->length / sizeof(**threads);
    return result;
}

/* From Linux 6.12 an inherited event whose samples hold its count is never traded. Before that, an
 * event that is not inherited keeps at least its thread and that one's children from trading. */
static int open_uprobe_on(struct attachments *attachments, struct attachment *attachment, pid_t tid,
                          struct error *error)
{
    attachment->attr.inherit = 1;
    attachment->attr.inherit_thread = !attachments->capturer->config->target.descendants;
    attachment->attr.sample_type =
        attachments->kernel_trades ? 0 : PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    int result = open_on(attachments, attachment, tid, -1, error);
    if (result < 0 && errno == EINVAL && !attachments->kernel_trades) {
        attachments->kernel_trades = true;
        return open_uprobe_on(attachments, attachment, tid, error);
    }
    if (result < 0 || !attachments->kernel_trades)
        return result;
    attachment->attr.inherit = 0;
    attachment->attr.inherit_thread = 0;
    return open_on(attachments, attachment, tid, -1, error);
}

/* Returns how many threads lacked a uprobe. */
static int open_missing_uprobes(struct attachments *attachments, struct error *error)
{
    AUTO_BUFFER struct buffer output = {0};
    const struct listed_thread *threads = NULL;
    size_t count = 0;
    if (list_threads(attachments, "list_unprobed_threads", &output, &threads, &count, error) < 0)
        return error_code(error);
    struct attachment *attachment;
    ARRAY_FOREACH (thread, threads, count)
        LIST_FOREACH (attachment, &attachments->inherited, link)
            if (attachment->serial > thread->probes_held &&
                open_uprobe_on(attachments, attachment, (pid_t)thread->tid, error) < 0)
                return error_code(error);
    return (int)count;
}

static int spread_uprobes(struct attachments *attachments, struct error *error)
{
    int n_lacking = 1;
    for (int pass = 0; n_lacking > 0 && pass < PASSES_MAX; pass++)
        n_lacking = open_missing_uprobes(attachments, error);
    /* Those that are left are found at the next flush. */
    if (n_lacking > 0)
        attachments->capturer->kernel_side->bss->event_settings.has_unprobed = true;
    return MIN(n_lacking, 0);
}

static int open_on_all_threads(struct attachments *attachments, struct attachment *attachment,
                               struct error *error)
{
    CLEANUP(events_done) struct events old = attachment->events;
    attachment->events = (struct events){0};
    attachment->serial = ++attachments->capturer->kernel_side->bss->event_settings.latest_probe;
    int result = spread_uprobes(attachments, error);
    attachment->n_needed = attachment->events.count;
    return result;
}

static bool target_is_cgroup(struct attachments *attachments)
{
    return attachments->capturer->config->target.kind == TARGET_UNIT ||
           attachments->capturer->config->target.kind == TARGET_CGROUP;
}

static int spread_uprobe(struct attachments *attachments, struct attachment *attachment,
                         struct error *error)
{
    const struct config *config = attachments->capturer->config;
    if (config->target.kind == TARGET_ALL || config->events.probes_everywhere)
        return open_on(attachments, attachment, -1, sched_getcpu(), error);
    if (target_is_cgroup(attachments))
        feed_note_once(
            attachments->capturer,
            "a process that enters the target from outside gets its probes up to 40 ms "
            "late, so its first calls are missed; --probe-everywhere "
            "(\"probe_everywhere\") misses none, but slows every process that runs the file");
    LIST_INSERT_HEAD(&attachments->inherited, attachment, link);
    return open_on_all_threads(attachments, attachment, error);
}

static int open_on_threads(struct attachments *attachments, struct attachment *attachment,
                           struct error *error)
{
    AUTO_BUFFER struct buffer output = {0};
    const struct listed_thread *threads = NULL;
    size_t count = 0;
    if (list_threads(attachments, "list_target_threads", &output, &threads, &count, error) < 0)
        return error_code(error);
    attachment->attr.inherit = 1;
    ARRAY_FOREACH (thread, threads, count)
        if (open_on(attachments, attachment, (pid_t)thread->tid, -1, error) < 0)
            return error_code(error);
    return 0;
}

static int hand_over(struct attachment *attachment, int result, struct attachment **owner)
{
    if (result < 0)
        attachment_free(attachment);
    else
        *owner = attachment;
    return result;
}

int attachment_new_uprobe(struct attachments *attachments, int file,
                          const struct probe_place *places, size_t count, const char *program,
                          uint64_t cookie, struct attachment **result, struct error *error)
{
    struct uprobe uprobe;
    if (uprobe_define(file, places, count, &uprobe, error) < 0)
        return error_code(error);
    struct attachment *attachment =
        XNEW(struct attachment, .attr = {.type = PERF_TYPE_TRACEPOINT, .config = uprobe.tracepoint},
             .uprobe = xcopy(&uprobe, sizeof(uprobe)));
    if (program) {
        AUTO_CLOSE int event = uprobe.fd;
        attachment->uprobe->fd = attach_program(attachments, event, program, cookie);
    }
    int outcome = attachment->uprobe->fd < 0
                      ? error_from_errno(error, attachment->uprobe->fd, "cannot attach to it")
                      : spread_uprobe(attachments, attachment, error);
    return hand_over(attachment, outcome, result);
}

int attachment_new(struct attachments *attachments, const struct perf_event_attr *attr,
                   const char *program, uint64_t cookie, struct attachment **result,
                   struct error *error)
{
    struct attachment *attachment =
        XNEW(struct attachment, .attr = *attr, .program = program, .cookie = cookie);
    int outcome = 0;
    /* A tracepoint runs its program for every thread, wherever its event is opened. */
    if (attr->type == PERF_TYPE_TRACEPOINT)
        outcome = open_on(attachments, attachment, 0, -1, error);
    else if (attachments_follow_threads(attachments))
        outcome = open_on_threads(attachments, attachment, error);
    else
        outcome = percpu_event_new(attachments->capturer, attr, program, cookie,
                                   &attachment->on_cpus, error);
    return hand_over(attachment, outcome, result);
}

void attachment_free(struct attachment *attachment)
{
    if (!attachment)
        return;
    events_done(&attachment->events);
    if (attachment->serial != 0)
        LIST_REMOVE(attachment, link);
    if (attachment->uprobe)
        uprobe_remove(attachment->uprobe);
    free(attachment->uprobe);
    percpu_event_free(attachment->on_cpus);
    free(attachment);
}

static int follow(struct attachments *attachments, bool afresh, struct error *error)
{
    struct attachment *attachment;
    LIST_FOREACH (attachment, &attachments->inherited, link)
        if ((afresh || attachment->events.count > 2 * attachment->n_needed + SPARE_EVENTS_MAX) &&
            open_on_all_threads(attachments, attachment, error) < 0)
            return error_code(error);
    return spread_uprobes(attachments, error);
}

static void report_trapped(struct attachments *attachments)
{
    uint32_t pid = __atomic_exchange_n(
        &attachments->capturer->kernel_side->bss->event_settings.trapped_pid, 0, __ATOMIC_RELAXED);
    if (pid != 0 && uprobes_were_used())
        feed_note(attachments->capturer,
                  "process %u was killed by SIGTRAP. If it copies or emulates its own code, as "
                  "under Valgrind, it copied a probe with it; run it without that, or use a "
                  "breakpoint (watch:ADDRESS/1:x), which leaves the code as it is",
                  pid);
}

void attachments_follow(struct attachments *attachments)
{
    struct error error;
    report_trapped(attachments);
    bool has_unprobed =
        __atomic_exchange_n(&attachments->capturer->kernel_side->bss->event_settings.has_unprobed,
                            false, __ATOMIC_SEQ_CST);
    /* The last call comes when the probes have gone, and may still have something to report. */
    if (attachments->capturer->kernel_side->bss->event_settings.latest_probe == 0 ||
        (!has_unprobed && !attachments->kernel_trades && !target_is_cgroup(attachments)))
        return;
    if (has_unprobed)
        feed_note_once(
            attachments->capturer,
            "a process was without its probes for a moment (after a setuid program, or among new "
            "ones before Linux 6.12), so calls may be missing; --probe-everywhere "
            "(\"probe_everywhere\") misses none, but slows "
            "every process that runs the file");
    if (attachments->capturer->running && follow(attachments, has_unprobed, &error) < 0)
        feed_note_once(attachments->capturer,
                       "a new process has no probes, so its events are missing: %s", error.message);
}
