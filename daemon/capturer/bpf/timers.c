/* Opens two clock events on every CPU for each of the session's timers; see cadence.h. */
#include "daemon/capturer/bpf/feature.h"
#include "daemon/capturer/kernel/percpu.h"
#include "daemon/capturer/perf/cadence.h"

struct timers {
    struct capturer *capturer;
    struct percpu_event *clocks[TIMERS_MAX][2];
};

static const char *program_of(struct timers *timers, size_t number)
{
    const struct pet_config *pet = &timers->capturer->config->sampling.pet;
    if (!pet->enabled || pet->timer != number)
        return "timer_fire";
    return pet->lightweight ? "lightweight_timer_fire" : "pet_timer_fire";
}

static int select_programs(void *user, struct error *error)
{
    struct timers *timers = user;
    for (size_t number = 0; number < timers->capturer->config->sampling.n_timers; number++)
        programs_want(timers->capturer->programs, program_of(timers, number));
    return 0;
}

static int open_clock(struct timers *timers, size_t number, uint64_t period,
                      struct percpu_event **clock, struct error *error)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = period,
                                   .exclude_idle = 1};
    return percpu_event_new(timers->capturer, &attr, program_of(timers, number), number, clock,
                            error);
}

static int arm(void *user, struct error *error)
{
    struct timers *timers = user;
    const struct sampling_config *sampling = &timers->capturer->config->sampling;
    for (size_t number = 0; number < sampling->n_timers; number++) {
        const struct timer_config *timer = &sampling->timers[number];
        if (timers->clocks[number][0] || timer->action == 0)
            continue;
        timers->capturer->kernel_side->bss->settings.timers[number] = (struct kernel_timer){
            .period = timer->period, .action = timer->action, .trigger = TRIGGER_TIMER};
        struct cadence cadence = cadence_slower(timer->period);
        if (open_clock(timers, number, cadence.main, &timers->clocks[number][0], error) < 0 ||
            open_clock(timers, number, cadence.extra, &timers->clocks[number][1], error) < 0)
            return error_prefix(error, "timers[%zu]", number);
    }
    return 0;
}

static void disarm(void *user)
{
    struct timers *timers = user;
    for (size_t number = 0; number < TIMERS_MAX; number++)
        ARRAY_FOREACH (clock, timers->clocks[number], ARRAY_LENGTH(timers->clocks[number]))
            percpu_event_free(TAKE(*clock));
}

const struct feature timers_feature = {
    .size = sizeof(struct timers), .select = select_programs, .arm = arm, .disarm = disarm};
