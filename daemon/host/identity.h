/* Acting as another user for a moment, so that the kernel itself decides what that user may do. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/capability.h>
#include <sys/types.h>

#include "daemon/ipc/messages.h"

/* What identity_assume() replaced. A zeroed one stands for no change. */
struct saved_identity {
    struct identity own;
    cap_t capabilities;
};

/* Gives the calling thread the effective ids of USER and no effective capability. The real and
 * saved ids stay, so that USER cannot signal or trace it. On failure nothing has changed. */
int identity_assume(const struct identity *user, struct saved_identity *saved);
void identity_restore(struct saved_identity *saved);
#define AUTO_IDENTITY __attribute__((cleanup(identity_restore)))

bool identity_has_capability(cap_value_t capability);
int identity_drop_capabilities(void);
/* As identity_may_read_process(), for the caller as it is. */
bool identity_passes_ptrace_check(int proc);
/* Whether USER passes the kernel's check for reading the process whose /proc folder is PROC:
 * 0, -EACCES, or -ESRCH if it has gone. */
int identity_may_read_process(const struct identity *user, int proc);
