/* Who joins and leaves the target other than by fork and exit: a process that enters the target's
 * cgroup, and one that a restricted creator may no longer read. The kernel side decides both, and
 * sends notices; this keeps the tracker in step. */
#pragma once

#include "proto/base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* NOTICES_FD is the kernel side's ring of struct membership_notice. */
int membership_start(int notices_fd, struct error *error);
/* Tells the tracker about the notices up to TIME, to which it has had the side-band records. */
void membership_settle(uint64_t time);
/* Whether a process that the configuration names was taken from the creator. */
bool membership_lost_target(void);

/* Whether the worker may be told what process PID has mapped. */
bool membership_may_read(pid_t pid);
/* Whether a child that PARENT forked at TIME may be followed. */
bool membership_passes_on(pid_t parent, uint64_t time);
