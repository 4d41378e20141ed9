/* The probes, counters and breakpoints that the configuration names. Each is set once, however
 * many entries name it, and keeps its event id for the whole run. */
#pragma once

#include "daemon/capturer/bpf/events/ask.h"
#include "daemon/capturer/bpf/events/attachment.h"
#include "daemon/capturer/capturer.h"
#include "proto/base/error.h"

#include <stdint.h>

struct probes {
    struct capturer *capturer;
    struct asker *asker;
    struct attachments *attachments;
    struct table ids; /* by name */
    struct table by_id;
    bool sites_in_use[PROBE_SITES_MAX];
};

/* Finds every probe without setting any, and gives the id of each entry: 0 if it is no probe. */
int probes_select(struct probes *probes, uint32_t *ids, struct error *error);
/* Sets those that are not set yet. */
int probes_arm(struct probes *probes, struct error *error);
/* Removes those that the latest probes_select() did not name. */
void probes_drop_unwanted(struct probes *probes);
/* Frees the debug registers, and counts the unfinished calls.
 * The other probes are slow to remove, and go with the process. */
void probes_disarm(struct probes *probes);
