/* The latency log: for each latency over its threshold, the events that surround it. */
#pragma once

#include "client/cli/destination.h"
#include "proto/base/chronology.h"
#include "proto/query/latency/codes.h"
#include "proto/query/latency/meter.h"
#include "proto/query/stream/decoder.h"

/* How many events are remembered, and so the most lines of a window. */
#define LOG_HISTORY_MAX (1U << 17)

/* It starts zeroed, but for the first three members. */
struct latency_log {
    struct destination *destination;
    const struct codes *codes;
    const struct latency_figures *figures; /* for the thresholds */
    struct anchor clock;                   /* the stream's latest */
    struct log_line *history;
    uint64_t first; /* these two count every line ever added */
    uint64_t end;
    struct buffer scratch;
};

/* EVENT is what the meter is given for RECORD. */
void latency_log_add(struct latency_log *log, const struct decoder *decoder,
                     const struct stream_record *record, const struct meter_event *event);
/* Writes the window of LATENCY, which the latest line ended. */
int latency_log_write_window(struct latency_log *log, const struct decoder *decoder,
                             const struct stream_record *record, const struct latency *latency,
                             struct error *error);
/* No window reaches back past here. */
void latency_log_note_gap(struct latency_log *log);
int latency_log_write_loss(struct latency_log *log, const struct stream_record *lost,
                           struct error *error);
void latency_log_done(struct latency_log *log);
