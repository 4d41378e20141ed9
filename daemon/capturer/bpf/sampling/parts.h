/* What the features of the samplers have in common. */
#pragma once

#include "daemon/capturer/bpf/feature.h"

static inline bool sampler_is_wanted(struct capturer *capturer, enum sampler sampler)
{
    return capturer->config->sampling.samplers & SAMPLER_BIT(sampler);
}

/* The action of PET's timer, or 0. */
static inline uint32_t pet_action(struct capturer *capturer)
{
    const struct sampling_config *sampling = &capturer->config->sampling;
    return sampling->pet.enabled ? sampling->timers[sampling->pet.timer].action : 0;
}

/* The time for a record that samples depend on. An edited action is live a moment before the
 * features are armed, so this dates the record ahead of every sample that the worker has yet to
 * see. */
static inline uint64_t arming_time(struct capturer *capturer)
{
    return capturer->setup.start;
}
