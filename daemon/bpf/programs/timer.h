/* The timer trigger. Each CPU has a perf clock event per timer, whose cookie is the timer's number.
 * Unlike per-thread timers, these also sample processes that live for less than a period. */
#pragma once

#include "daemon/bpf/lib/action.h"

SEC("perf_event")
int timer_fire(struct bpf_perf_event_data *context)
{
    __u64 number = bpf_get_attach_cookie(context);
    struct moment moment;
    if (number >= TIMERS_MAX || !moment_begin(&moment, context, TRIGGER_TIMER))
        return 0;
    const struct kernel_timer *timer = &settings.timers[number];
    moment.trigger = timer->trigger;
    moment.weight = timer->period;
    moment.in_kernel = arch_interrupted_kernel(context);
    action_run(&moment, timer->action);
    return 0;
}
