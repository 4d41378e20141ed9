/* Runtimes that compile code as they run, and the perf maps in which they name it. */
#pragma once

#include "daemon/ipc/lookup.h"

#include <sys/types.h>

struct jit_advice {
    const char *files[3];   /* what the names of its program or library begin with */
    const char *map_advice; /* what makes it write a perf map */
    const char *stack_flag; /* what makes its code keep frame pointers; null if it always does */
    const char *exit_flag;  /* what makes it write the map at exit; null if it writes as it runs */
    const char *map_flag;   /* how the flags begin that make it write one as it runs */
    bool always_generates;
};

const struct jit_advice *jit_advice_for(const struct jit_process *process);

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
