/* The target's processes, as the capturer knows them. Side-band records are about the whole
 * machine; only those of a tracked process reach the worker. */
#pragma once

#include "daemon/capturer/files/open.h"

#include <stdbool.h>

struct tracked_mapping {
    uint64_t time;
    uint32_t pid;
    struct mapped_file file;
    uint32_t file_id; /* filled in by the tracker */
};

/* Tracks a process that exists, and with SCAN reads its mappings, which count from TIME. */
void tracker_add(pid_t pid, bool scan, uint64_t time);
void tracker_remove(pid_t pid, uint64_t time);
bool tracker_has(pid_t pid);
bool tracker_is_empty(void);

void tracker_on_fork(uint64_t time, pid_t parent, pid_t pid);
void tracker_on_exec(uint64_t time, pid_t pid);
void tracker_on_mapping(struct tracked_mapping *mapping);
void tracker_on_thread_exit(uint64_t time, pid_t pid, pid_t tid);
/* How to find the target's processes whose forks were lost. It calls tracker_add() for each. */
typedef void tracker_discovery(uint64_t time);
void tracker_set_discovery(tracker_discovery *discover);
/* Side-band records were lost, so nothing that is known can be trusted: read it all again. */
void tracker_rescan(uint64_t time);
/* Drops the processes whose last thread has gone, and the files that none maps. */
void tracker_reap(uint64_t time);
