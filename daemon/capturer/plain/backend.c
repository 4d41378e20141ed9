/* The backend for wherever BPF cannot be had: perf events on each of the target's threads, which
 * new threads and children inherit. */
#include "daemon/capturer/backend.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/perf/cpus.h"
#include "daemon/capturer/plain/samples.h"
#include "daemon/capturer/plain/threads.h"
#include "daemon/capturer/runtimes.h"
#include "daemon/capturer/track/sideband.h"
#include "daemon/capturer/track/tracker.h"
#include "daemon/host/identity.h"
#include "daemon/host/proc.h"
#include "proto/wire/names.h"

#include <sys/ioctl.h>

struct plain {
    struct capturer *capturer;
    struct threads threads;
    struct samples samples;
    int *timers;
    size_t n_timers, timers_capacity;
};

static int refuse(struct plain *plain, const char *what, struct error *error)
{
    return error_set(error, ERROR_UNSUPPORTED,
                     "%s needs BPF, and without it there are only timers and user stacks: %s", what,
                     plain->capturer->no_bpf.message);
}

static int check_action(struct plain *plain, const struct action_config *action,
                        struct error *error)
{
    uint32_t others = action->samplers & ~SAMPLERS_STACKS;
    if (others) {
        AUTO_FREE char *what =
            xasprintf("the sampler \"%s\"", sampler_names[__builtin_ctz(others)]);
        return refuse(plain, what, error);
    }
    if (action->samplers == SAMPLER_BIT(SAMPLER_KSTACK))
        return refuse(plain, "the sampler \"kstack\"", error);
    return action->defer == DEFER_ALWAYS ? refuse(plain, "\"defer\" (--defer)", error) : 0;
}

static int check_config(void *user, struct error *error)
{
    struct plain *plain = user;
    static const struct {
        const char *key;
        const char *what;
    } sections[] = {{"pet", "\"pet\" (--wall)"},
                    {"lazy", "\"lazy\""},
                    {"stalls", "finding stalls"},
                    {"latency", "measuring latency"}};
    const struct config *config = plain->capturer->config;
    ARRAY_FOREACH (section, sections, ARRAY_LENGTH(sections))
        if (json_object_object_get(config->tree, section->key))
            return refuse(plain, section->what, error);
    if (config->events.n_entries > 0)
        return refuse(plain, "tracing or triggering on an event", error);
    if (config->target.kind != TARGET_PIDS)
        return refuse(plain, "a target other than a command or processes", error);
    if (plain->capturer->setup.creator_namespace != proc_own_namespace())
        return refuse(plain, "a client in another pid namespace", error);
    ARRAY_FOREACH (action, config->sampling.actions, ACTIONS_MAX + 1)
        if (check_action(plain, action, error) < 0)
            return error_code(error);
    return 0;
}

/* Returns the descriptor, which stays open for the run; -ESRCH if the thread has gone. */
static int open_event(struct plain *plain, struct perf_event_attr attr, pid_t tid, int cpu,
                      const struct perf_buffer *buffer, struct error *error)
{
    const struct target_config *target = &plain->capturer->config->target;
    attr.inherit = 1;
    attr.inherit_thread = !target->descendants;
    attr.disabled = target->from_exec;
    attr.enable_on_exec = target->from_exec;
    attr.exclude_kernel = 1;
    attr.exclude_hv = 1;
    int fd = perf_open(&attr, tid, cpu, error);
    if (fd < 0)
        return errno == ESRCH ? -ESRCH : fd;
    int result = perf_buffer_share(buffer, fd);
    return result < 0 ? error_from_errno(error, result, "cannot direct a perf event to its buffer")
                      : fd;
}

static bool needs_own_event(struct plain *plain, const struct timer_config *timer)
{
    for (const struct timer_config *earlier = plain->capturer->config->sampling.timers;
         earlier < timer; earlier++)
        if (earlier->period == timer->period && earlier->action != 0)
            return false;
    return timer->action != 0;
}

/* The kernel gives an inherited event a buffer only if the event is bound to one CPU. */
static int watch_on_cpu(struct plain *plain, pid_t tid, int cpu, struct error *error)
{
    const struct sampling_config *sampling = &plain->capturer->config->sampling;
    int fd =
        open_event(plain, sideband_attr, tid, cpu, &plain->capturer->sideband->by_cpu[cpu], error);
    ARRAY_FOREACH (timer, sampling->timers, sampling->n_timers) {
        if (fd < 0 || !needs_own_event(plain, timer))
            continue;
        fd = open_event(plain, samples_timer_attr(&plain->samples, timer - sampling->timers), tid,
                        cpu, &plain->samples.by_cpu[cpu], error);
        if (fd >= 0)
            *ARRAY_PUSH(plain->timers, plain->n_timers, plain->timers_capacity) = fd;
    }
    return fd < 0 ? fd : 0;
}

static int watch_thread(struct plain *plain, pid_t tid, struct error *error)
{
    int result = 0;
    for (int cpu = 0; result == 0 && cpu < cpus_possible(); cpu++)
        if (plain->samples.by_cpu[cpu].page)
            result = watch_on_cpu(plain, tid, cpu, error);
    return result;
}

static bool was_named(struct plain *plain, uint32_t pid)
{
    ARRAY_FOREACH (process, plain->capturer->targets.items, plain->capturer->targets.count)
        if ((uint32_t)process->pid == pid)
            return true;
    return false;
}

static bool is_forbidden(struct plain *plain, pid_t tid)
{
    AUTO_CLOSE int proc = plain->capturer->setup.restricted ? proc_open(tid) : -1;
    return proc >= 0 && identity_may_read_process(&plain->capturer->setup.creator, proc) == -EACCES;
}

/* The service may open an event on anyone's thread. The kernel drops it at a setuid exec, and the
 * second check closes the moment before it is open. */
static int watch_if_permitted(struct plain *plain, pid_t tid, struct error *error)
{
    if (is_forbidden(plain, tid))
        return error_set(error, ERROR_PERMISSION_DENIED, "it is not yours to profile");
    int result = watch_thread(plain, tid, error);
    if (is_forbidden(plain, tid))
        return error_set(error, ERROR_BUSY, "it gained privileges meanwhile; start again");
    return result;
}

/* All threads are listed before any is watched, or a new one could get its events twice. */
static int watch_target(struct plain *plain, struct error *error)
{
    const struct target_config *target = &plain->capturer->config->target;
    ARRAY_FOREACH (process, plain->capturer->targets.items, plain->capturer->targets.count)
        threads_discover(&plain->threads, process->pid, target->descendants && !target->from_exec);
    TABLE_FOREACH (struct raw_thread, thread, &plain->threads.by_tid) {
        int result = watch_if_permitted(plain, (pid_t)thread->tid, error);
        if (result == -ERROR_PERMISSION_DENIED && !was_named(plain, thread->pid)) {
            if (thread->tid == thread->pid)
                feed_note(plain->capturer, "process %u is not yours to profile, so it is left out",
                          thread->pid);
        } else if (result < 0 && result != -ESRCH) {
            return error_prefix(error, "cannot sample process %u", thread->pid);
        }
        if (result < 0)
            table_remove(&plain->threads.by_tid, thread);
    }
    TABLE_FOREACH (struct raw_thread, thread, &plain->threads.by_tid)
        if (!tracker_has(plain->capturer->tracker, (pid_t)thread->pid))
            tracker_add(plain->capturer->tracker, (pid_t)thread->pid, !target->from_exec,
                        plain->capturer->setup.start);
    return 0;
}

static int start(void *user, struct error *error)
{
    struct plain *plain = user;
    plain->threads.capturer = plain->capturer;
    plain->samples = (struct samples){plain->capturer, &plain->threads};
    if (sideband_start_empty(plain->capturer->sideband,
                             (struct perf_consumer){threads_observe, &plain->threads}, error) < 0 ||
        samples_start(&plain->samples, error) < 0 || watch_target(plain, error) < 0)
        return error_set(error, error->kind, "%s. Nor can BPF be used: %s", error->message,
                         plain->capturer->no_bpf.message);
    runtimes_settle(plain->capturer->runtimes);
    feed_note(plain->capturer,
              "without BPF only timers and user stacks (up to %zu KiB) are recorded, and no time "
              "in the kernel, kernel stacks, events or stalls: %s",
              samples_stack_bytes(&plain->samples) / KIB, plain->capturer->no_bpf.message);
    return 0;
}

static void stop(void *user)
{
    struct plain *plain = user;
    uint64_t n_lost = 0;
    ARRAY_FOREACH (fd, plain->timers, plain->n_timers) {
        struct {
            uint64_t value;
            uint64_t lost;
        } counts;
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
        if (read(*fd, &counts, sizeof(counts)) == sizeof(counts))
            n_lost += counts.lost;
    }
    /* The kernel writes of a loss only when it next has a sample, and room for it. */
    perf_buffers_drain(plain->capturer->buffers);
    samples_settle_losses(&plain->samples, n_lost);
}

/* Samples look their actions up as they come, so a change needs only to be checked. */
const struct backend perf_backend = {sizeof(struct plain), .prepare = check_config, .start = start,
                                     .configure = check_config, .stop = stop};
