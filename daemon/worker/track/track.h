/* Each process's executable mappings, as they were at the time of the record being analysed. */
#pragma once

#include "daemon/code/module/remote.h"
#include "daemon/code/module/space.h"
#include "daemon/ipc/raw.h"

/* Set the first member, and leave the rest zeroed. */
struct tracker {
    struct modules *modules;
    struct table processes;
    struct table remotes; /* by ticket. One is added ahead of ordering, for its mapping to claim */
};

static inline struct runtime_ticket ticket_of_mapping(const struct raw_mapping *mapping)
{
    return (struct runtime_ticket){mapping->header.thread.pid, mapping->header.time,
                                   mapping->start};
}

/* Acts on a mapping, fork, exec, process exit or news of a file, and ignores other kinds. */
void track_record(struct tracker *tracker, const struct raw_header *record);
/* An unknown process has an empty space. */
const struct address_space *track_space(const struct tracker *tracker, uint32_t pid);
