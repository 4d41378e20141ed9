/* Turns scheduler and timer events into latencies. The worker feeds it raw records and kperfctl
 * feeds it a stream, live or replayed, so all three count alike. */
#pragma once

#include "proto/base/table.h"
#include "proto/query/latency/figures.h"
#include "proto/wire/event_ids.h"

/* With more threads than this, those that are not waiting for a CPU are forgotten. */
#define METER_THREADS_MAX (1U << 18)

/* A kernel event, with the arguments that docs/events.md gives it. */
struct meter_event {
    uint64_t time;
    uint32_t debugid;
    uint32_t cpu;
    uint32_t tid;
    uint64_t args[EVENT_ARGUMENTS];
    bool is_context; /* the woken thread, or the timer, is not the target's */
};

/* A soft timer runs later, from a soft interrupt, so its lateness is not the interrupt's. */
static inline bool meter_event_is_timer_interrupt(const struct meter_event *event)
{
    return event->debugid == EVENT_TIMER_FIRED && event->args[2] == 0;
}

struct latency {
    enum latency_kind kind;
    uint64_t start; /* the wake-up, or the deadline */
    uint64_t length;
};

/* It starts zeroed, but for figures.config. */
struct meter {
    struct latency_figures figures;
    struct table threads;
    struct table last_timer_by_cpu;
};

/* Events come in order of time. Returns true, with OVER, if EVENT ends a latency that is over its
 * threshold. */
bool meter_take(struct meter *meter, const struct meter_event *event, struct latency *over);
/* Events are missing here, so nothing that has begun may be measured. */
void meter_note_gap(struct meter *meter);
void meter_note_loss(struct meter *meter, uint64_t count);
void meter_done(struct meter *meter);
