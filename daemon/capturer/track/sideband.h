/* perf's side-band records: forks, execs, mappings and exits. They are acted on as they arrive,
 * because a process may live for a millisecond and its files must be opened while it does. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/perf/buffer.h"

/* An event that writes to a side-band buffer has this sample_type, and sample_id_all. */
#define SIDEBAND_SAMPLE_TYPE PERF_BUFFER_SAMPLE_TYPE

/* An event that gives the side-band records. */
extern const struct perf_event_attr sideband_attr;

struct sideband {
    struct capturer *capturer;
    struct perf_buffer *by_cpu;
    struct perf_consumer observer;
};

/* Watches every process on each CPU. */
int sideband_start(struct sideband *sideband, struct error *error);
/* For a user who may not do that: opens the buffers alone, to be shared with events on each thread.
 * OBSERVE sees every record too. */
int sideband_start_empty(struct sideband *sideband, struct perf_consumer observe,
                         struct error *error);
/* Sends the records of another event on CPU, such as its throttling, to the same buffer. */
int sideband_share(struct sideband *sideband, int event_fd, int cpu);
void sideband_stop(struct sideband *sideband);

/* Tells the user of a PERF_RECORD_THROTTLE. */
void sideband_report_throttle(struct sideband *sideband, uint64_t time);
