/* Sets up what rides on the scheduler: lightweight PET, lazy sampling, and the wake-up times that
 * the `snapshot` sampler shows. */
#include "daemon/capturer/bpf/sampling/parts.h"

static void want_switch_in(struct capturer *capturer, uint32_t id)
{
    if (id == 0)
        return;
    programs_want(capturer->programs, "lazy_switch_out");
    programs_want(capturer->programs, "lazy_switch_in");
    const struct action_config *action = &capturer->config->sampling.actions[id];
    if ((action->samplers & SAMPLERS_USER) && action->defer != DEFER_NEVER)
        programs_want_pending(capturer->programs);
}

static int select_programs(void *user, struct error *error)
{
    struct capturer *capturer = user;
    const struct sampling_config *sampling = &capturer->config->sampling;
    if (sampling->lazy_wait.action != 0 || sampler_is_wanted(capturer, SAMPLER_SNAPSHOT))
        programs_want(capturer->programs, "sampling_wakeup");
    if (sampler_is_wanted(capturer, SAMPLER_SNAPSHOT))
        programs_want(capturer->programs, "sampling_wakeup_new");
    want_switch_in(capturer, sampling->lazy_wait.action);
    if (sampling->pet.lightweight)
        want_switch_in(capturer, pet_action(capturer));
    if (sampling->lazy_cpu.action != 0) {
        programs_want_if_possible(capturer->programs, "lazy_cpu_tick",
                                  "lazy sampling misses the scheduler's tick");
        programs_want(capturer->programs, "lazy_cpu_interrupt");
        programs_want(capturer->programs, "lazy_cpu_switch");
    }
    return 0;
}

static int arm(void *user, struct error *error)
{
    struct capturer *capturer = user;
    const struct sampling_config *sampling = &capturer->config->sampling;
    struct sampling_settings *settings = &capturer->kernel_side->bss->sampling;
    settings->lazy_wait =
        (struct kernel_lazy){sampling->lazy_wait.threshold, sampling->lazy_wait.action};
    settings->lazy_cpu =
        (struct kernel_lazy){sampling->lazy_cpu.threshold, sampling->lazy_cpu.action};
    return 0;
}

const struct feature lazy_feature = {.select = select_programs, .arm = arm};
