#include "proto/query/latency/meter.h"

#include "proto/base/duration.h"

#include <sys/param.h>

/* The kernel may report a wake-up while the thread is still on its way off the CPU. */
#define SWITCH_OUT_MAX MILLISECOND

/* It stays between waits, because a busy thread has a million of them a second. */
struct wait {
    uint64_t since;
    bool is_open;
};

static void make_room(struct meter *meter)
{
    TABLE_FOREACH (struct wait, wait, &meter->threads)
        if (!wait->is_open)
            table_remove(&meter->threads, wait);
    if (table_count(&meter->threads) > METER_THREADS_MAX / 2)
        meter_note_loss(meter, table_count(&meter->threads));
}

static void forget_thread(struct meter *meter, uint32_t tid)
{
    struct wait *wait = TABLE_FIND(&meter->threads, tid);
    if (wait)
        table_remove(&meter->threads, wait);
}

/* A thread is woken again only after it has run, so a later wake-up replaces an earlier one. Thread
 * id 0 stands for every thread that the session's creator cannot see. */
static void on_wakeup(struct meter *meter, const struct meter_event *event)
{
    uint32_t tid = (uint32_t)event->args[0];
    if (event->is_context || tid == 0) {
        forget_thread(meter, tid);
        return;
    }
    if (table_count(&meter->threads) >= METER_THREADS_MAX)
        make_room(meter);
    *TABLE_INSERT(&meter->threads, tid, struct wait, NULL) = (struct wait){event->time, true};
}

/* A wake-up that found its thread running needed no switch, and is no latency. */
static void on_switch_out(struct meter *meter, const struct meter_event *event)
{
    struct wait *wait = event->tid ? TABLE_FIND(&meter->threads, event->tid) : NULL;
    uint64_t reason = event->args[0];
    if (wait && reason == SWITCH_EXITED)
        table_remove(&meter->threads, wait);
    else if (wait && (reason == SWITCH_PREEMPTED || event->time - wait->since > SWITCH_OUT_MAX))
        wait->is_open = false;
}

static bool on_switch_in(struct meter *meter, const struct meter_event *event,
                         struct latency *latency)
{
    uint32_t tid = (uint32_t)event->args[1];
    struct wait *wait = tid ? TABLE_FIND(&meter->threads, tid) : NULL;
    if (!wait || !wait->is_open || event->time < wait->since)
        return false;
    wait->is_open = false;
    *latency = (struct latency){LATENCY_SCHEDULER, wait->since, event->time - wait->since};
    /* SCHED_DEADLINE is -1. */
    uint32_t priority = MAX((int32_t)event->args[3], 0);
    const struct latency_config *config = &meter->figures.config;
    return priority >= config->priority_min && priority <= config->priority_max;
}

/* One interrupt runs every timer that is due, and serves the first. A timer that ran early, within
 * its slack, or that was already due when the one before it ran, only rode along. */
static bool on_timer(struct meter *meter, const struct meter_event *event, struct latency *latency)
{
    int64_t lateness = (int64_t)event->args[0];
    if (event->is_context || !meter_event_is_timer_interrupt(event) || lateness < 0)
        return false;
    uint64_t deadline = event->time - MIN(event->time, (uint64_t)lateness);
    bool is_first;
    uint64_t *last = TABLE_INSERT(&meter->last_timer_by_cpu, event->cpu, uint64_t, &is_first);
    bool rode_along = !is_first && deadline <= *last;
    *last = event->time;
    *latency = (struct latency){LATENCY_INTERRUPT, deadline, lateness};
    return !rode_along;
}

static bool measure(struct meter *meter, const struct meter_event *event, struct latency *latency)
{
    switch (event->debugid) {
    case EVENT_WAKEUP:
        on_wakeup(meter, event);
        return false;
    case EVENT_SWITCH:
        on_switch_out(meter, event);
        return on_switch_in(meter, event, latency);
    case EVENT_TIMER_FIRED:
        return on_timer(meter, event, latency);
    case EVENT_THREAD_NEW:
        forget_thread(meter, (uint32_t)event->args[0]);
        return false;
    default:
        return false;
    }
}

bool meter_take(struct meter *meter, const struct meter_event *event, struct latency *over)
{
    return event->cpu < LATENCY_CPUS_MAX && measure(meter, event, over) &&
           latency_figures_add(&meter->figures, over->kind, event->cpu, over->length);
}

void meter_note_gap(struct meter *meter)
{
    table_done(&meter->threads);
}

void meter_note_loss(struct meter *meter, uint64_t count)
{
    meter->figures.lost += count;
    meter_note_gap(meter);
}

void meter_done(struct meter *meter)
{
    latency_figures_done(&meter->figures);
    table_done(&meter->threads);
    table_done(&meter->last_timer_by_cpu);
}
