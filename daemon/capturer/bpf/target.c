/* Tells the kernel side who the target is, and the tracker which of its processes exist. */
#include "daemon/capturer/feed.h"
#include "daemon/capturer/kernel/feature.h"
#include "daemon/capturer/track/membership.h"
#include "daemon/capturer/track/tracker.h"
#include "daemon/host/cgroup.h"
#include "daemon/host/proc.h"

#include <bpf/bpf.h>

/* Each pass reaches one more generation of processes whose pid is lower than their parent's. */
#define MARKING_PASSES_MAX 16

static int select_programs(struct error *error)
{
    programs_want("follow_new_task");
    programs_want("follow_exec");
    programs_want("mark_existing");
    return 0;
}

static int set_mark(const struct held_process *process, enum admission admission)
{
    struct thread_mark mark = {.admission = admission};
    return bpf_map_update_elem(bpf_map__fd(kernel_side->maps.marks), &process->pidfd, &mark,
                               BPF_ANY);
}

static int mark_held_processes(uint64_t time, struct error *error)
{
    const struct target_config *target = &capturer.config->target;
    ARRAY_FOREACH (process, capturer.excluded.items, capturer.excluded.count)
        set_mark(process, ADMISSION_EXCLUDED);
    for (size_t i = 0; i < capturer.targets.count; i++) {
        const struct held_process *process = &capturer.targets.items[i];
        int result = set_mark(process, target->from_exec ? ADMISSION_AT_EXEC : ADMISSION_TARGET);
        if (result < 0)
            return error_from_errno(error, result, "cannot follow process %u", target->pids[i]);
        if (target->from_exec)
            tracker_add(process->pid, false, time);
    }
    return 0;
}

static int mark_existing(uint64_t time, struct error *error)
{
    bool changed = true;
    for (int pass = 0; changed && pass < MARKING_PASSES_MAX; pass++) {
        AUTO_BUFFER struct buffer output = {0};
        if (programs_iterate("mark_existing", &output, error) < 0)
            return error_code(error);
        changed = false;
        const struct marked_process *lines = (const struct marked_process *)output.data;
        ARRAY_FOREACH (line, lines, output.length / sizeof(*lines)) {
            changed |= line->newly_marked;
            if (line->pid != 0 && !tracker_has((pid_t)line->pid))
                tracker_add((pid_t)line->pid, true, time);
        }
    }
    return 0;
}

static void discover(uint64_t time)
{
    struct error error;
    if (mark_existing(time, &error) < 0)
        feed_note("%s", error.message);
}

static int arm(struct error *error)
{
    if (capturer.running)
        return 0;
    struct kernel_settings *settings = &kernel_side->bss->settings;
    settings->daemon_namespace = proc_own_namespace();
    settings->creator_namespace = capturer.setup.creator_namespace;
    settings->restricted = capturer.setup.restricted;
    settings->creator_uid = capturer.setup.creator.uid;
    settings->creator_gid = capturer.setup.creator.gid;
    settings->descendants = capturer.config->target.descendants;
    uint64_t cgroup_id = 0;
    if (capturer.cgroup && cgroup_find(capturer.cgroup, &cgroup_id, error) < 0)
        return error_code(error);
    settings->cgroup_id = cgroup_id;

    /* What is read from /proc counts from the start, so that side-band records apply on top. */
    if (membership_start(bpf_map__fd(kernel_side->maps.membership_notices), error) < 0 ||
        mark_held_processes(capturer.setup.start, error) < 0)
        return error_code(error);
    /* Only now, when the profiler's own processes can no longer be taken for targets. */
    __atomic_store_n(&settings->target_kind, capturer.config->target.kind, __ATOMIC_SEQ_CST);
    tracker_set_discovery(discover);
    return mark_existing(capturer.setup.start, error);
}

/* A unit that is restarted gets a new cgroup with the old path. */
static void follow_cgroup(void)
{
    struct kernel_settings *settings = &kernel_side->bss->settings;
    struct error error;
    uint64_t id = 0;
    if (!capturer.cgroup || cgroup_find(capturer.cgroup, &id, &error) < 0 ||
        id == settings->cgroup_id)
        return;
    uint64_t time = clock_now();
    settings->cgroup_id = id;
    discover(time);
}

const struct feature target_feature = {
    .select = select_programs, .arm = arm, .flush = follow_cgroup};
