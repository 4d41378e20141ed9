/* Reads the BPF ring in place. libbpf's consumer frees each record as it goes, which would force a
 * copy of every stack while it waits for its turn. */
#pragma once

#include "daemon/worker/intake/order.h"

enum ring_progress {
    RING_DRAINED,
    RING_MORE, /* it stopped after a share of the ring, so that space is freed early */
    RING_BUSY, /* a program is still writing the next record */
};

int ring_open(int fd, size_t size);
/* Passes new records to order_add(). NEWEST is the time of the last record seen so far. */
enum ring_progress ring_scan(uint64_t *newest);
/* Gives the space before POSITION, or before the first unscanned record, back to the kernel. */
void ring_free_until(uint64_t position);
/* At the end: pauses for a record that is being written. False once that has taken too long. */
bool ring_wait(void);
