/* The parts of the sampling feature. Each has a feature's hooks. */
#pragma once

#include "daemon/capturer/kernel/feature.h"

extern const struct feature counters_part;
extern const struct feature lazy_part;
extern const struct feature pet_part;
extern const struct feature queues_part;
extern const struct feature system_part;

static inline bool sampler_is_wanted(enum sampler sampler)
{
    return capturer.config->sampling.samplers & SAMPLER_BIT(sampler);
}

/* The action of PET's timer, or 0. */
static inline uint32_t pet_action(void)
{
    const struct sampling_config *sampling = &capturer.config->sampling;
    return sampling->pet.enabled ? sampling->timers[sampling->pet.timer].action : 0;
}

/* The time for a record that samples depend on. An edited action is live a moment before the parts
 * are armed, so this dates the record ahead of every sample that the worker has yet to see. */
static inline uint64_t arming_time(void)
{
    return capturer.setup.start;
}
