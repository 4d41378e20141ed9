/* Puts raw records in order of time, and gathers each capture's segments. */
#pragma once

#include "daemon/code/module/capture.h"

/* In place of a ring position: the record is from malloc(), and this stage frees it. */
#define ORDER_ON_HEAP UINT64_MAX

void order_add(const struct raw_header *record, size_t size, uint64_t position);

/* CAPTURE is set for a RAW_CAPTURE. Neither lasts beyond the call. */
typedef void order_consumer(const struct raw_header *record, size_t size,
                            const struct capture *capture);
/* Passes on the records up to WATERMARK. */
void order_release(uint64_t watermark, order_consumer *consume);

/* The lowest ring position that is still needed; ORDER_ON_HEAP if none is. */
uint64_t order_oldest_position(void);
