/* The `dispatch` sampler's part of a sample. */
#pragma once

#include "daemon/code/module/space.h"
#include "daemon/ipc/raw.h"
#include "proto/base/buffer.h"

/* Returns RAW with zeros wherever it says nothing, so two can be compared. A label that the process
 * has never paged in is read from its file. */
struct raw_queue queue_complete(const struct raw_queue *raw, const struct address_space *space);
/* QUEUE is complete, or null if the thread could not be captured. */
void queue_put(struct buffer *out, const struct raw_queue *queue);
