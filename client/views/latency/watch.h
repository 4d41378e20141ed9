/* The latency analysis of a record stream, the same whether it is live or replayed. */
#pragma once

#include "client/views/latency/log.h"

struct latency_watch {
    struct meter meter;
    struct latency_log log; /* used if it has a destination */
    bool has_events;        /* the stream holds some of the events that the meter needs */
};

int latency_watch_take(struct latency_watch *watch, const struct decoder *decoder,
                       const struct stream_record *record, struct error *error);
void latency_watch_done(struct latency_watch *watch);
