/* What passes between the worker's two threads: a queue of packed records, and the latest figures
 * of latency. When the queue is full the analysis thread waits, and the kernel side counts what its
 * ring then cannot hold. */
#pragma once

#include "daemon/code/name/fetch.h"
#include "proto/base/buffer.h"
#include "proto/base/error.h"
#include "proto/query/latency/figures.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

#define HANDOFF_BYTES_MAX (12 * MIB)

struct handoff {
    int ready;              /* a semaphore that counts the batches, and then the end */
    atomic_bool is_watched; /* a client is subscribed, and so waits for each record */
    pthread_mutex_t lock;   /* for the rest */
    pthread_cond_t has_room;
    STAILQ_HEAD(, batch) batches;
    size_t queued_bytes;
    bool finished;
    struct latency_figures latency;
};

int handoff_init(struct handoff *handoff, struct error *error);

/* The analysis thread's side. Giving empties RECORDS. */
void handoff_give(struct handoff *handoff, struct buffer *records);
void handoff_put_latency(struct handoff *handoff, const struct latency_figures *figures);
void handoff_finish(struct handoff *handoff);

/* The publishing thread's side. `ready` is readable when there is something to take. */
void handoff_get_latency(struct handoff *handoff, struct latency_figures *copy);
/* Replaces RECORDS with the oldest batch, if any. Returns false when there will be no more. */
bool handoff_take(struct handoff *handoff, struct buffer *records);
/* For a fetcher, whose USER is the handoff. */
enum backlog handoff_measure(void *user);
