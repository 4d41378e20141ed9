/* The queue of packed records between the worker's two threads. When it is full the analysis
 * thread waits, and the kernel side counts what its ring then cannot hold. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/error.h"

#include <stdbool.h>

#define HANDOFF_BYTES_MAX (12 * MIB)

int handoff_init(struct error *error);

/* The analysis thread's side. Giving empties RECORDS. */
void handoff_give(struct buffer *records);
void handoff_finish(void);

/* The publishing thread's side. The descriptor is readable when there is something to take. */
int handoff_fd(void);
/* Replaces RECORDS with the oldest batch, if any. Returns false when there will be no more. */
bool handoff_take(struct buffer *records);
/* How many bytes wait to be taken, and whether they are the last. */
size_t handoff_queued(void);
bool handoff_is_finished(void);
