/* Reads what a running process has mapped, in the form that side-band records give. */
#pragma once

#include "daemon/host/locate.h"

#include <stdbool.h>

/* Opens a /proc folder that shows the memory and root of process PID. That is another thread's
 * once the leader has exited; LEADERLESS, which may be null, says so. */
int maps_open_process(pid_t pid, bool *leaderless);

typedef void maps_consumer(const struct mapped_file *mapped, void *user);
/* Calls CONSUME for each executable mapping. */
void maps_read(int proc, maps_consumer *consume, void *user);
