/* Whether a task is in the target's cgroup, or in one below it. */
#pragma once

#include "daemon/bpf/lib/ring.h"

#define CGROUP_LEVELS_MAX 32

/* Global, so that it is verified only once. */
__noinline int task_in_target_cgroup(__u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    for (int level = 0; cgroup && level < CGROUP_LEVELS_MAX; level++) {
        if (BPF_CORE_READ(cgroup, kn, id) == settings.cgroup_id)
            return true;
        cgroup = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
    }
    return false;
}
