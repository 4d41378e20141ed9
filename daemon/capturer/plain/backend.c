/* The backend for wherever BPF cannot be had: perf events on each of the target's threads, which
 * new threads and children inherit. */
#include "daemon/capturer/backend.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/perf/cpus.h"
#include "daemon/capturer/plain/samples.h"
#include "daemon/capturer/plain/threads.h"
#include "daemon/capturer/track/sideband.h"
#include "daemon/capturer/track/tracker.h"
#include "daemon/host/proc.h"
#include "proto/wire/names.h"

#include <sys/ioctl.h>

static int *timers;
static size_t n_timers;
static size_t timers_capacity;

static int refuse(const char *what, struct error *error)
{
    return error_set(error, ERROR_UNSUPPORTED,
                     "%s needs BPF, and without it there are only timers and user stacks: %s", what,
                     capturer.no_bpf.message);
}

static int check_action(const struct action_config *action, struct error *error)
{
    uint32_t others = action->samplers & ~SAMPLERS_STACKS;
    if (others) {
        AUTO_FREE char *what =
            xasprintf("the sampler \"%s\"", sampler_names[__builtin_ctz(others)]);
        return refuse(what, error);
    }
    if (action->samplers == SAMPLER_BIT(SAMPLER_KSTACK))
        return refuse("the sampler \"kstack\"", error);
    return action->defer == DEFER_ALWAYS ? refuse("\"defer\" (--defer)", error) : 0;
}

static int check_config(struct error *error)
{
    static const struct {
        const char *key;
        const char *what;
    } sections[] = {{"pet", "\"pet\" (--wall)"},
                    {"lazy", "\"lazy\""},
                    {"stalls", "finding stalls"},
                    {"latency", "measuring latency"}};
    const struct config *config = capturer.config;
    ARRAY_FOREACH (section, sections, ARRAY_LENGTH(sections))
        if (json_object_object_get(config->tree, section->key))
            return refuse(section->what, error);
    if (config->events.n_entries > 0)
        return refuse("tracing or triggering on an event", error);
    if (config->target.kind != TARGET_PIDS)
        return refuse("a target other than a command or processes", error);
    if (capturer.setup.creator_namespace != proc_own_namespace())
        return refuse("a client in another pid namespace", error);
    ARRAY_FOREACH (action, config->sampling.actions, ACTIONS_MAX + 1)
        if (check_action(action, error) < 0)
            return error_code(error);
    return 0;
}

typedef int event_sharer(int event_fd, int cpu);

/* Returns the descriptor, which stays open for the run; -ESRCH if the thread has gone. */
static int open_event(struct perf_event_attr attr, pid_t tid, int cpu, event_sharer *share,
                      struct error *error)
{
    const struct target_config *target = &capturer.config->target;
    attr.inherit = 1;
    attr.inherit_thread = !target->descendants;
    attr.disabled = target->from_exec;
    attr.enable_on_exec = target->from_exec;
    attr.exclude_kernel = 1;
    attr.exclude_hv = 1;
    int fd = perf_open(&attr, tid, cpu, error);
    if (fd < 0)
        return errno == ESRCH ? -ESRCH : fd;
    int result = share(fd, cpu);
    return result < 0 ? error_from_errno(error, result, "cannot direct a perf event to its buffer")
                      : fd;
}

static bool needs_own_event(const struct timer_config *timer)
{
    for (const struct timer_config *earlier = capturer.config->sampling.timers; earlier < timer;
         earlier++)
        if (earlier->period == timer->period && earlier->action != 0)
            return false;
    return timer->action != 0;
}

/* The kernel gives an inherited event a buffer only if the event is bound to one CPU. */
static int watch_on_cpu(pid_t tid, int cpu, struct error *error)
{
    const struct sampling_config *sampling = &capturer.config->sampling;
    int fd = open_event(sideband_attr, tid, cpu, sideband_share, error);
    ARRAY_FOREACH (timer, sampling->timers, sampling->n_timers) {
        if (fd < 0 || !needs_own_event(timer))
            continue;
        fd = open_event(samples_timer_attr(timer - sampling->timers), tid, cpu, samples_share,
                        error);
        if (fd >= 0)
            *ARRAY_PUSH(timers, n_timers, timers_capacity) = fd;
    }
    return fd < 0 ? fd : 0;
}

static int watch_thread(pid_t tid, struct error *error)
{
    int result = 0;
    for (int cpu = 0; result == 0 && cpu < cpus_possible(); cpu++)
        if (samples_cover_cpu(cpu))
            result = watch_on_cpu(tid, cpu, error);
    return result;
}

static bool was_named(uint32_t pid)
{
    ARRAY_FOREACH (process, capturer.targets.items, capturer.targets.count)
        if ((uint32_t)process->pid == pid)
            return true;
    return false;
}

static bool is_forbidden(pid_t tid)
{
    AUTO_CLOSE int proc = capturer.setup.restricted ? proc_open(tid) : -1;
    return proc >= 0 && identity_may_read_process(&capturer.setup.creator, proc) == -EACCES;
}

/* The service may open an event on anyone's thread. The kernel drops it at a setuid exec, and the
 * second check closes the moment before it is open. */
static int watch_if_permitted(pid_t tid, struct error *error)
{
    if (is_forbidden(tid))
        return error_set(error, ERROR_PERMISSION_DENIED, "it is not yours to profile");
    int result = watch_thread(tid, error);
    if (is_forbidden(tid))
        return error_set(error, ERROR_BUSY, "it gained privileges meanwhile; start again");
    return result;
}

/* All threads are listed before any is watched, or a new one could get its events twice. */
static int watch_target(struct error *error)
{
    const struct target_config *target = &capturer.config->target;
    ARRAY_FOREACH (process, capturer.targets.items, capturer.targets.count)
        threads_discover(process->pid, target->descendants && !target->from_exec);
    TABLE_FOREACH (struct raw_thread, thread, &plain_threads) {
        int result = watch_if_permitted((pid_t)thread->tid, error);
        if (result == -ERROR_PERMISSION_DENIED && !was_named(thread->pid)) {
            if (thread->tid == thread->pid)
                feed_note("process %u is not yours to profile, so it is left out", thread->pid);
        } else if (result < 0 && result != -ESRCH) {
            return error_prefix(error, "cannot sample process %u", thread->pid);
        }
        if (result < 0)
            table_remove(&plain_threads, thread);
    }
    TABLE_FOREACH (struct raw_thread, thread, &plain_threads)
        if (!tracker_has((pid_t)thread->pid))
            tracker_add((pid_t)thread->pid, !target->from_exec, capturer.setup.start);
    return 0;
}

static int start(struct error *error)
{
    if (sideband_start_empty(threads_observe, error) < 0 || samples_start(error) < 0 ||
        watch_target(error) < 0)
        return error_set(error, error->kind, "%s. Nor can BPF be used: %s", error->message,
                         capturer.no_bpf.message);
    feed_note("without BPF only timers and user stacks (up to %zu KiB) are recorded, and no time "
              "in the kernel, kernel stacks, events or stalls: %s",
              samples_stack_bytes() / KIB, capturer.no_bpf.message);
    return 0;
}

static void stop(void)
{
    uint64_t n_lost = 0;
    ARRAY_FOREACH (fd, timers, n_timers) {
        struct {
            uint64_t value;
            uint64_t lost;
        } counts;
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
        if (read(*fd, &counts, sizeof(counts)) == sizeof(counts))
            n_lost += counts.lost;
    }
    /* The kernel writes of a loss only when it next has a sample, and room for it. */
    perf_buffers_drain();
    samples_settle_losses(n_lost);
}

/* Samples look their actions up as they come, so a change needs only to be checked. */
const struct backend perf_backend = {
    .prepare = check_config, .start = start, .configure = check_config, .stop = stop};
