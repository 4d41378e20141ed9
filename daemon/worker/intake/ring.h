/* Reads the BPF ring in place. libbpf's consumer frees each record as it goes, which would force a
 * copy of every stack while it waits for its turn. */
#pragma once

#include "daemon/worker/intake/order.h"

enum ring_progress {
    RING_DRAINED,
    RING_MORE, /* it stopped after a share of the ring, so that space is freed early */
    RING_BUSY, /* a program is still writing the next record */
};

/* Set the first member, and leave the rest zeroed. */
struct ring {
    struct order *order;
    uint64_t *consumer;
    const uint64_t *producer;
    const char *data;
    size_t size;
    uint64_t scanned;
    uint64_t newest;
    int n_waits;
};

int ring_open(struct ring *ring, int fd, size_t size);
/* Passes new records to order_add(). NEWEST is the time of the last record seen so far. */
enum ring_progress ring_scan(struct ring *ring, uint64_t *newest);
/* Gives the space before POSITION, or before the first unscanned record, back to the kernel. */
void ring_free_until(struct ring *ring, uint64_t position);
/* At the end: pauses for a record that is being written. False once that has taken too long. */
bool ring_wait(struct ring *ring);
