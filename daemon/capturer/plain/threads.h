/* The target's threads and their names, which perf's samples do not carry. */
#pragma once

#include "daemon/capturer/perf/buffer.h"
#include "daemon/ipc/raw.h"
#include "proto/base/table.h"

/* The values are struct raw_thread, by tid. */
extern struct table plain_threads;

/* Adds the threads of process PID, and with DESCENDANTS those of all its descendants. */
void threads_discover(pid_t pid, bool descendants);
/* Follows forks, renames and exits. */
void threads_observe(const struct perf_event_header *record, uint64_t time, int cpu);
struct raw_thread threads_describe(uint32_t pid, uint32_t tid);
