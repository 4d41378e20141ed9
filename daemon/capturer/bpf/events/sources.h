/* The kernel's own events: which BPF programs a table of rules needs, and what those need. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/ipc/kdebug.h"
#include "proto/base/error.h"

struct sources {
    struct capturer *capturer;
    struct percpu_event *faults[2]; /* minor and major */
};

void sources_select(struct sources *sources, const struct event_table *table);
int sources_arm(struct sources *sources, const struct event_table *table, struct error *error);
void sources_disarm(struct sources *sources);
