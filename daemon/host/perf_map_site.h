/* Finds the perf map in which a process names the code that it generates. */
#pragma once

#include "daemon/ipc/lookup.h"

#include <sys/types.h>

/* What it takes to find a process's perf map, even after the process has gone. */
struct perf_map_site {
    struct jit_process process;
    pid_t own_pid; /* in its own namespace */
    uid_t uid;
    bool writes_map; /* by its flags */
};

/* Reads the process whose /proc folder is PROC, and returns a descriptor of its /tmp. */
int perf_map_site_read(int proc, struct perf_map_site *site);
/* Returns the status. The caller frees *PATH; *FD is set if found. */
enum lookup_status perf_map_site_open(const struct perf_map_site *site, int tmp, char **path,
                                      int *fd);
