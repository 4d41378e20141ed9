/* Writes the samplers that read the kernel's view of a thread, its process and the machine. */
#pragma once

#include "daemon/ipc/sampling.h"
#include "proto/base/buffer.h"

/* Takes note of memory readings, counters' names and threads' ends, and ignores other kinds. */
void state_on_record(const struct raw_header *record);

/* These two are for a sample that has a state. The first adds what depends on the records before
 * it, so it is called in order of time. QUEUE may be null. */
void state_complete(struct raw_sample *sample);
void state_put(struct buffer *out, const struct raw_sample *sample, const struct raw_queue *queue);
