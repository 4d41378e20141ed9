/* Finding a cgroup in the unified (v2) hierarchy. */
#pragma once

#include "proto/base/error.h"

#include <stdint.h>

/* PATH is as /proc/PID/cgroup shows it, or a folder under the hierarchy's mount point. */
int cgroup_find(const char *path, uint64_t *id, struct error *error);
