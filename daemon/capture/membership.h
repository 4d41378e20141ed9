/* Who joins and leaves the target other than by fork and exit: a process that enters the target's
 * cgroup, and one that a restricted creator may no longer read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Whether the worker may be told what process PID has mapped. */
bool membership_may_read(pid_t pid);
/* Whether a child that PARENT forked at TIME may be followed. */
bool membership_passes_on(pid_t parent, uint64_t time);
