/* The perf events behind one place of a probe, or one counter. They are bound as narrowly as they
 * can be without missing the start of a new process:
 *
 * - A counter or a breakpoint is opened on each of the target's threads, and inherited.
 * - A uprobe cannot be inherited: the kernel would look for its path in the child's memory. It is
 *   set on the file for every process, unless the session is restricted or follows no descendants;
 *   then it is set for each of the target's processes, as they are noticed.
 * - A tracepoint runs its program for every thread, wherever its event is opened. */
#pragma once

#include "daemon/capture/perf/open.h"
#include "daemon/link/probes.h"

/* The kernel takes tens of milliseconds to remove each. */
#define PROCESS_PROBES_MAX 512

struct attachment;

/* For select(): asks for the programs that any attachment needs. */
void attachments_want(void);
/* Whether counters are opened on the target's threads, and not on each CPU. */
bool attachments_follow_threads(void);

/* PROGRAM may be null, for a probe that only raises its semaphore. FILE must stay open. */
int attachment_new_uprobe(int file, const struct probe_place *place, bool at_return,
                          const char *program, uint64_t cookie, struct attachment **attachment,
                          struct error *error);
/* ATTR is that of a tracepoint, a counter or a breakpoint. */
int attachment_new(const struct perf_event_attr *attr, const char *program, uint64_t cookie,
                   struct attachment **attachment, struct error *error);
void attachment_free(struct attachment *attachment);

/* Sets the probes that are bound to processes in the target's new ones. PID is a process that is
 * known to exist, so that nothing need be done if it has them, or 0. */
void attachments_follow(uint32_t pid);
