/* The target's threads and their names, which perf's samples do not carry. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/perf/buffer.h"
#include "daemon/ipc/raw.h"
#include "proto/base/table.h"

struct threads {
    struct capturer *capturer;
    struct table by_tid; /* of struct raw_thread */
};

/* Adds the threads of process PID, and with DESCENDANTS those of all its descendants. */
void threads_discover(struct threads *threads, pid_t pid, bool descendants);
/* Follows forks, renames and exits. */
void threads_observe(void *user, const struct perf_event_header *record, uint64_t time, int cpu);
struct raw_thread threads_describe(struct threads *threads, uint32_t pid, uint32_t tid);
