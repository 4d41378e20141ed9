/* The buffers that the timers write to, and the raw records that their samples become. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/perf/buffer.h"
#include "daemon/capturer/plain/threads.h"

#include <stdbool.h>

struct samples {
    struct capturer *capturer;
    struct threads *threads;
    struct perf_buffer *by_cpu;
    size_t n_pages;
    uint64_t n_reported_lost;
    /* By timer. An inherited timer starts afresh in each thread, so a second, slow one would never
     * fire in a short thread. Here the one runs a little fast, and a random share is dropped. */
    uint64_t true_periods[TIMERS_MAX];
};

/* Opens a buffer on each online CPU, as large as the locked-memory limit allows. */
int samples_start(struct samples *samples, struct error *error);
/* How much of a stack each sample copies. */
uint32_t samples_stack_bytes(struct samples *samples);
struct perf_event_attr samples_timer_attr(struct samples *samples, size_t timer);
/* Reports the losses, out of TOTAL, that no record has told of. */
void samples_settle_losses(struct samples *samples, uint64_t total);
