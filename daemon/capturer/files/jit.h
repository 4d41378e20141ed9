/* Remembers where each process with JIT code would keep its perf map. Its /tmp is held open,
 * because a container's mounts go with its last process, just after Java has written the map. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/host/locate.h"
#include "daemon/ipc/lookup.h"

#include <sys/types.h>

/* Beyond this many, the process that was heard of longest ago is forgotten. */
#define JIT_SITES_MAX 1024

struct jit_sites {
    struct capturer *capturer;
    struct table sites;
    struct table folders;
};

/* Process PID, whose /proc folder is PROC, has mapped code that is no ELF file. Returns whether its
 * flags ask for a map. */
bool jit_sites_add(struct jit_sites *jit, pid_t pid, int proc);
/* Returns the status. The caller frees *PATH; *FD is set if found. */
enum lookup_status jit_sites_open_map(struct jit_sites *jit, pid_t pid, struct jit_process *process,
                                      char **path, int *fd);
/* The process has mapped its jitdump, which is how a runtime announces one. */
void jit_sites_add_dump(struct jit_sites *jit, pid_t pid, int proc, const struct root *root,
                        const struct mapped_file *mapped);
enum lookup_status jit_sites_open_dump(struct jit_sites *jit, pid_t pid, int *fd);
