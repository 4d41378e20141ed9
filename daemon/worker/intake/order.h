/* Puts raw records in order of time, and gathers each capture's segments. */
#pragma once

#include "daemon/code/module/capture.h"

/* In place of a ring position: the record is from malloc(), and this stage frees it. */
#define ORDER_ON_HEAP UINT64_MAX

/* Each source is nearly in order already, so each has a queue kept by insertion, and they merge. */
struct order_queue {
    struct order_entry *entries;
    size_t count;
    size_t capacity;
    size_t released;
};

/* It starts zeroed. */
struct order {
    struct order_queue from_ring;
    struct order_queue from_socket;
};

void order_add(struct order *order, const struct raw_header *record, size_t size,
               uint64_t position);

/* CAPTURE is set for a RAW_CAPTURE. Neither lasts beyond the call. */
typedef void order_consumer(void *user, const struct raw_header *record, size_t size,
                            const struct capture *capture);
/* Passes on the records up to WATERMARK. Returns the time up to which all have gone, which a
 * capture that is not yet whole holds back. */
uint64_t order_release(struct order *order, uint64_t watermark, order_consumer *consume,
                       void *user);

/* The lowest ring position that is still needed; ORDER_ON_HEAP if none is. */
uint64_t order_oldest_position(struct order *order);
