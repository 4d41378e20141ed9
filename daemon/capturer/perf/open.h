/* perf_event_open(), with refusals explained. */
#pragma once

#include "proto/base/error.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Fills in the size, and the clock that all of a session's records use. Returns the descriptor.
 * After a failure, errno is the kernel's. For a thread on any CPU, see cores_spread(). */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, struct error *error);
