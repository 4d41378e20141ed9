/* perf's side-band records: forks, execs, mappings and exits. They are acted on as they arrive,
 * because a process may live for a millisecond and its files must be opened while it does. */
#pragma once

#include "daemon/capture/perf/open.h"

#include <stdint.h>

/* An event that writes to a side-band buffer has this sample_type, and sample_id_all. */
#define SIDEBAND_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

/* Watches every process on each CPU. */
int sideband_start(struct error *error);
/* Sends the records of another event on CPU, such as its throttling, to the same buffer. */
void sideband_share(int event_fd, int cpu);
/* Acts on all records up to the time that it returns. */
uint64_t sideband_drain(void);
void sideband_stop(void);
