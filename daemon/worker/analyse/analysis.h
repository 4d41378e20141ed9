/* The analysis thread: takes raw records in order of time and passes each to its stage. */
#pragma once

#include "daemon/ipc/raw.h"
#include "daemon/worker/worker.h"

/* The configuration in force. For the analysis thread only. */
extern struct config *analysis_config;

/* The thread's function. It takes over CONFIG. */
void *analysis_run(void *config);

/* An optional part of the analysis. Any hook may be null. */
struct analyser {
    /* Sees every raw record but captures, in order, before the standard stages. */
    void (*on_record)(const struct raw_header *record, size_t size);
    /* Every record up to TIME has been seen. TIME is UINT64_MAX at the end. */
    void (*on_watermark)(uint64_t time);
    /* A message from the capturer that the analysis does not know, as soon as it arrives. */
    void (*on_message)(struct message *message);
};

extern const struct analyser sampling_analyser;
extern const struct analyser kdebug_analyser;
extern const struct analyser stalls_analyser;
extern const struct analyser latency_analyser;
