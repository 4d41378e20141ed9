/* Tells the kernel side who the target is, and the tracker which of its processes exist. */
#include "daemon/capturer/bpf/feature.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/track/membership.h"
#include "daemon/capturer/track/sideband.h"
#include "daemon/capturer/track/tracker.h"
#include "daemon/host/cgroup.h"
#include "daemon/host/proc.h"

#include <bpf/bpf.h>
#include <event2/event.h>

/* Each pass reaches one more generation of processes whose pid is lower than their parent's. */
#define MARKING_PASSES_MAX 16

static int select_programs(void *user, struct error *error)
{
    struct capturer *capturer = user;
    programs_want(capturer->programs, "follow_new_task");
    programs_want(capturer->programs, "follow_exec");
    programs_want(capturer->programs, "mark_existing");
    return 0;
}

static int set_mark(struct capturer *capturer, const struct held_process *process,
                    enum admission admission)
{
    struct thread_mark mark = {.admission = admission};
    return bpf_map_update_elem(bpf_map__fd(capturer->kernel_side->maps.marks), &process->pidfd,
                               &mark, BPF_ANY);
}

static int mark_held_processes(struct capturer *capturer, uint64_t time, struct error *error)
{
    const struct target_config *target = &capturer->config->target;
    ARRAY_FOREACH (process, capturer->excluded.items, capturer->excluded.count)
        set_mark(capturer, process, ADMISSION_EXCLUDED);
    for (size_t i = 0; i < capturer->targets.count; i++) {
        const struct held_process *process = &capturer->targets.items[i];
        int result =
            set_mark(capturer, process, target->from_exec ? ADMISSION_AT_EXEC : ADMISSION_TARGET);
        if (result < 0)
            return error_from_errno(error, result, "cannot follow process %u", target->pids[i]);
        if (target->from_exec)
            tracker_add(capturer->tracker, process->pid, false, time);
    }
    return 0;
}

static int mark_existing(struct capturer *capturer, uint64_t time, struct error *error)
{
    bool changed = true;
    for (int pass = 0; changed && pass < MARKING_PASSES_MAX; pass++) {
        AUTO_BUFFER struct buffer output = {0};
        if (programs_iterate(capturer->programs, "mark_existing", &output, error) < 0)
            return error_code(error);
        changed = false;
        const struct marked_process *lines = (const struct marked_process *)output.data;
        ARRAY_FOREACH (line, lines, output.length / sizeof(*lines)) {
            changed |= line->newly_marked;
            if (line->pid != 0 && !tracker_has(capturer->tracker, (pid_t)line->pid))
                tracker_add(capturer->tracker, (pid_t)line->pid, true, time);
        }
    }
    return 0;
}

static void discover(struct capturer *capturer, uint64_t time)
{
    struct error error;
    if (mark_existing(capturer, time, &error) < 0)
        feed_note(capturer, "%s", error.message);
}

static void on_notice(evutil_socket_t fd, short events, void *user)
{
    struct capturer *capturer = user;
    membership_read(capturer->membership);
    if (capturer->running)
        tracker_settle(capturer->tracker, perf_buffers_drain(capturer->buffers));
}

static int arm(void *user, struct error *error)
{
    struct capturer *capturer = user;
    if (capturer->running)
        return 0;
    struct kernel_settings *settings = &capturer->kernel_side->bss->settings;
    settings->daemon_namespace = proc_own_namespace();
    settings->creator_namespace = capturer->setup.creator_namespace;
    settings->creator_uid = capturer->setup.creator.uid;
    settings->creator_gid = capturer->setup.creator.gid;
    settings->descendants = capturer->config->target.descendants;
    uint64_t cgroup_id = 0;
    if (capturer->cgroup && cgroup_find(capturer->cgroup, &cgroup_id, error) < 0)
        return error_code(error);
    settings->cgroup_id = cgroup_id;

    /* What is read from /proc counts from the start, so that side-band records apply on top. */
    int notices = bpf_map__fd(capturer->kernel_side->maps.membership_notices);
    event_add(event_new(capturer->loop, notices, EV_READ | EV_PERSIST, on_notice, capturer), NULL);
    if (membership_start(capturer->membership, notices, error) < 0 ||
        mark_held_processes(capturer, capturer->setup.start, error) < 0)
        return error_code(error);
    /* Only now, when the profiler's own processes can no longer be taken for targets. */
    __atomic_store_n(&settings->target_kind, capturer->config->target.kind, __ATOMIC_SEQ_CST);
    capturer->tracker->discover = discover;
    return mark_existing(capturer, capturer->setup.start, error);
}

/* A unit that is restarted gets a new cgroup with the old path. */
static void follow_cgroup(void *user)
{
    struct capturer *capturer = user;
    struct kernel_settings *settings = &capturer->kernel_side->bss->settings;
    struct error error;
    uint64_t id = 0;
    if (!capturer->cgroup || cgroup_find(capturer->cgroup, &id, &error) < 0 ||
        id == settings->cgroup_id)
        return;
    uint64_t time = clock_now();
    settings->cgroup_id = id;
    discover(capturer, time);
}

const struct feature target_feature = {
    .select = select_programs, .arm = arm, .flush = follow_cgroup};
