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
/* How many namespaces below that of /proc we are; -1 if it does not show us. */
int proc_own_level(void);

/* Finds OURS, our numbers for the COUNT processes that are THEIRS in NAMESPACE, which is ours or
 * one below it; 0 for each that does not exist. MEMBER is a process that was in NAMESPACE. This may
 * read all of /proc. */
void proc_translate(uint32_t namespace, pid_t member, const uint32_t *theirs, pid_t *ours,
                    size_t count);

/* Opens the status file of the process that PIDFD holds; -1 if it cannot. */
int proc_open_status(int pidfd);
/* The bytes of that process, resident or swapped, that no file backs; 0 if it has gone. */
uint64_t proc_read_memory(int status);

bool pidfd_has_exited(int pidfd);

/* Each CPU and each client needs a few descriptors, whatever soft limit the user's shell has. */
void proc_raise_descriptor_limit(void);
