/* The stretches of time in which each thread is inside an interval that an EVENT matches. */
#pragma once

#include "proto/base/nearest.h"
#include "proto/config/events/spec.h"
#include "proto/query/events/log.h"

/* It starts zeroed. */
struct during {
    struct event_spec spec;
    struct stretch *stretches; /* by thread and time; none overlap */
    size_t count, capacity;

    /* To say why there are none. */
    size_t n_named; /* intervals, whatever the condition says of them */
    uint64_t longest;
    bool lacks_arguments;
    struct nearest nearest;
};

int during_parse(struct during *during, const char *text, struct error *error);
void during_find(struct during *during, const struct event_log *log);
void during_done(struct during *during);

bool during_contains(const struct during *during, const struct stream_thread *thread,
                     uint64_t time);
/* How much of the time from START to END is inside. */
uint64_t during_overlap(const struct during *during, const struct stream_thread *thread,
                        uint64_t start, uint64_t end);
/* Appends why no interval matched. */
void during_explain(struct during *during, struct buffer *out);
