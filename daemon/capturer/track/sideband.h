/* perf's side-band records: forks, execs, mappings and exits. They are acted on as they arrive,
 * because a process may live for a millisecond and its files must be opened while it does. */
#pragma once

#include "daemon/capturer/perf/buffer.h"

/* An event that writes to a side-band buffer has this sample_type, and sample_id_all. */
#define SIDEBAND_SAMPLE_TYPE PERF_BUFFER_SAMPLE_TYPE

/* An event that gives the side-band records. */
extern const struct perf_event_attr sideband_attr;

/* Watches every process on each CPU. */
int sideband_start(struct error *error);
/* For a user who may not do that: opens the buffers alone, to be shared with events on each thread.
 * OBSERVE sees every record too. */
int sideband_start_empty(perf_consumer *observe, struct error *error);
/* Sends the records of another event on CPU, such as its throttling, to the same buffer. */
int sideband_share(int event_fd, int cpu);
/* Acts on all records up to the time that it returns. */
uint64_t sideband_drain(void);
void sideband_stop(void);

/* Tells the user of a PERF_RECORD_THROTTLE. */
void sideband_report_throttle(uint64_t time);
