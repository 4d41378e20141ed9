/* The perf events behind a probe or a counter. They are opened on each of the target's threads and
 * inherited, so that other processes are not touched and a new one is not missed. Where the target
 * is no family of threads they are opened for all, and the BPF program picks the target's hits. */
#pragma once

#include "daemon/capturer/perf/open.h"
#include "daemon/ipc/probes.h"

struct attachment;

/* For select(): asks for the programs that any attachment needs. */
void attachments_want(void);
/* Whether counters are opened on the target's threads, and not on each CPU. */
bool attachments_follow_threads(void);

/* For COUNT PLACES in FILE. PROGRAM may be null, for a probe that only raises its semaphore. */
int attachment_new_uprobe(int file, const struct probe_place *places, size_t count,
                          const char *program, uint64_t cookie, struct attachment **attachment,
                          struct error *error);
/* ATTR is that of a tracepoint, a counter or a breakpoint. */
int attachment_new(const struct perf_event_attr *attr, const char *program, uint64_t cookie,
                   struct attachment **attachment, struct error *error);
void attachment_free(struct attachment *attachment);

/* Gives the uprobes to the target's threads that have not inherited them. */
void attachments_follow(void);
