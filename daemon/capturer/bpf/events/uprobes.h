/* Defines uprobes in tracefs. perf's own kind leaves no definition, but cannot be inherited, so it
 * would either miss a new process's first calls or slow every process that runs the file.
 *
 * A definition does nothing while no perf event is open on it. The capturer removes its own as it
 * ends, and those of one that was killed when it first makes any. */
#pragma once

#include "daemon/ipc/probes.h"

#define UPROBES_MAX 1024

struct uprobe {
    size_t slot;
    uint64_t tracepoint; /* the id to open perf events with */
    int fd;              /* one such event, which fires for no process; the caller may take it */
};

/* One tracepoint for COUNT PLACES in FILE. */
int uprobe_define(int file, const struct probe_place *places, size_t count, struct uprobe *uprobe,
                  struct error *error);
/* Every other event on it must be closed. */
void uprobe_remove(struct uprobe *uprobe);
bool uprobes_were_used(void);
/* The process's last act: it closes its descriptors. A signal handler may call it. */
void uprobes_remove_all(void);
