/* Writes the samplers that read the kernel's view of a thread, its process and the machine. */
#pragma once

#include "daemon/ipc/sampling.h"
#include "proto/base/buffer.h"
#include "proto/base/table.h"

#define EXITS_REMEMBERED 256

/* Set the first member, and leave the rest zeroed. */
struct samplers {
    uint64_t start; /* of the session */
    struct system_memory system_memory;
    struct table cpu_times; /* each thread's last, by tid */
    uint32_t exited[EXITS_REMEMBERED];
    size_t oldest;
    struct {
        char *name;
        enum counter_source source;
    } counter_slots[COUNTER_SLOTS];
};

/* Takes note of memory readings, counters' names and threads' ends, and ignores other kinds. */
void state_on_record(struct samplers *samplers, const struct raw_header *record);

/* These two are for a sample that has a state. The first adds what depends on the records before
 * it, so it is called in order of time. QUEUE may be null. */
void state_complete(struct samplers *samplers, struct raw_sample *sample);
void state_put(struct samplers *samplers, struct buffer *out, const struct raw_sample *sample,
               const struct raw_queue *queue);
