/* The buffers that the timers write to, and the raw records that their samples become. */
#pragma once

#include "daemon/capturer/perf/buffer.h"

#include <stdbool.h>

/* Opens a buffer on each online CPU, as large as the locked-memory limit allows. */
int samples_start(struct error *error);
/* How much of a stack each sample copies. */
uint32_t samples_stack_bytes(void);
bool samples_cover_cpu(int cpu);
struct perf_event_attr samples_timer_attr(size_t timer);
int samples_share(int event_fd, int cpu);
/* Reports the losses, out of TOTAL, that no record has told of. */
void samples_settle_losses(uint64_t total);
