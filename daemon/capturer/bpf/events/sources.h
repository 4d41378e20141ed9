/* The kernel's own events: which BPF programs a table of rules needs, and what those need. */
#pragma once

#include "daemon/ipc/kdebug.h"
#include "proto/base/error.h"

void sources_select(const struct event_table *table);
int sources_arm(const struct event_table *table, struct error *error);
void sources_disarm(void);
