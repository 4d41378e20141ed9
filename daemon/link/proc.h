/* Finding processes in /proc, which may belong to another pid namespace than ours. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Opens /proc/N for the process or thread that is PID in our namespace. */
int proc_open(pid_t pid);
/* The same for the process that PIDFD holds. */
int proc_open_pidfd(int pidfd);
/* The inode number of the pid namespace of the process whose folder is PROC, or 0. */
uint32_t proc_namespace(int proc);
uint32_t proc_own_namespace(void);

/* Our number for the process that is PID in NAMESPACE, ours or one below it; -ESRCH if none. */
pid_t proc_translate(uint32_t namespace, pid_t pid);

bool pidfd_has_exited(int pidfd);

/* Each CPU and each client needs a few descriptors, whatever soft limit the user's shell has. */
void proc_raise_descriptor_limit(void);
