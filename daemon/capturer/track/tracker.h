/* The target's processes, as the capturer knows them. Side-band records are about the whole
 * machine; only those of a tracked process reach the worker. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/files/open.h"

#include <stdbool.h>

struct tracked_mapping {
    uint64_t time;
    uint32_t pid;
    struct mapped_file file;
    uint32_t file_id; /* filled in by the tracker */
};

struct tracker {
    struct capturer *capturer;
    struct table processes;
    /* If set, finds the target's processes whose forks were lost, and calls tracker_add(). */
    void (*discover)(struct capturer *capturer, uint64_t time);
};

/* Tracks a process that exists, and with SCAN reads its mappings, which count from TIME. */
void tracker_add(struct tracker *tracker, pid_t pid, bool scan, uint64_t time);
bool tracker_has(struct tracker *tracker, pid_t pid);
bool tracker_is_empty(struct tracker *tracker);

void tracker_on_fork(struct tracker *tracker, uint64_t time, pid_t parent, pid_t pid);
void tracker_on_exec(struct tracker *tracker, uint64_t time, pid_t pid);
void tracker_on_mapping(struct tracker *tracker, struct tracked_mapping *mapping);
void tracker_on_thread_exit(struct tracker *tracker, uint64_t time, pid_t pid, pid_t tid);
/* Acts on the notices of membership up to TIME, to which it has had the side-band records. */
void tracker_settle(struct tracker *tracker, uint64_t time);
/* Side-band records were lost, so nothing that is known can be trusted: read it all again. */
void tracker_rescan(struct tracker *tracker, uint64_t time);
/* Drops the processes whose last thread has gone, and the files that none maps. */
void tracker_reap(struct tracker *tracker, uint64_t time);
