/* Turns a raw sample into a `sample` record. */
#pragma once

#include "daemon/worker/analyse/analysis.h"

/* The two halves of that, for an analyser that stands between them. USER is the analysis. */
void sample_join(struct analysis *analysis, const struct raw_sample *sample, struct joiner done);
void sample_emit(void *user, const struct raw_header *header, const struct user_side *side);

/* Without the room that it reserved and did not use. */
size_t sample_size(const struct raw_sample *sample);

static inline const __u64 *sample_kernel_frames(const struct raw_sample *sample)
{
    return (const __u64 *)((const char *)sample + sample->kernel_offset);
}
