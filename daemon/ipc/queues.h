/* How a process's queues are found. The capturer tells the worker of each mapping at once, ahead of
 * ordering; the worker reads the file, and answers with what the kernel side needs. */
#pragma once

#include "daemon/ipc/messages.h"
#include "daemon/ipc/sampling.h"

enum {
    MESSAGE_QUEUE_MAPPING = MESSAGE_SAMPLERS_BASE, /* to the worker: a struct raw_mapping */
    MESSAGE_QUEUE_SOURCES,                         /* to the capturer: a struct process_queues */
};

struct process_queues {
    uint32_t pid;
    struct queue_sources sources; /* none, to forget the process */
};
