/* The perf events behind a probe or a counter. They are opened on each of the target's threads and
 * inherited, so that other processes are not touched and a new one is not missed. Where the target
 * is no family of threads they are opened for all, and the BPF program picks the target's hits. */
#pragma once

#include <sys/queue.h>

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/perf/open.h"
#include "daemon/ipc/probes.h"

struct attachment;

struct attachments {
    struct capturer *capturer;
    LIST_HEAD(, attachment) inherited;
    bool kernel_trades; /* threads' inherited events; see bpf/programs/event/heirs.h */
};

/* For select(): asks for the programs that any attachment needs. */
void attachments_want(struct attachments *attachments);
/* Whether counters are opened on the target's threads, and not on each CPU. */
bool attachments_follow_threads(struct attachments *attachments);

/* For COUNT PLACES in FILE. PROGRAM may be null, for a probe that only raises its semaphore. */
int attachment_new_uprobe(struct attachments *attachments, int file,
                          const struct probe_place *places, size_t count, const char *program,
                          uint64_t cookie, struct attachment **attachment, struct error *error);
/* ATTR is that of a tracepoint, a counter or a breakpoint. */
int attachment_new(struct attachments *attachments, const struct perf_event_attr *attr,
                   const char *program, uint64_t cookie, struct attachment **attachment,
                   struct error *error);
void attachment_free(struct attachment *attachment);

/* Gives the uprobes to the target's threads that have not inherited them. */
void attachments_follow(struct attachments *attachments);
