/* Whether a task is in the target's cgroup, or in one below it. */
#pragma once

#include "daemon/bpf/ring.h"

#define CGROUP_LEVELS_MAX 32

struct kernfs_node___target {
    __u64 id;
} KERNEL_TYPE;

struct cgroup_subsys_state___target {
    struct cgroup_subsys_state___target *parent;
} KERNEL_TYPE;

struct cgroup___target {
    struct cgroup_subsys_state___target self; /* the first member */
    struct kernfs_node___target *kn;
} KERNEL_TYPE;

struct css_set___target {
    struct cgroup___target *dfl_cgrp;
} KERNEL_TYPE;

struct task_struct___target {
    struct css_set___target *cgroups;
} KERNEL_TYPE;

/* Global, so that it is verified only once. */
__noinline int task_in_target_cgroup(__u64 address)
{
    struct task_struct___target *task = (struct task_struct___target *)address;
    struct cgroup___target *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    for (int level = 0; cgroup && level < CGROUP_LEVELS_MAX; level++) {
        if (BPF_CORE_READ(cgroup, kn, id) == settings.cgroup_id)
            return true;
        cgroup = (struct cgroup___target *)BPF_CORE_READ(cgroup, self.parent);
    }
    return false;
}
