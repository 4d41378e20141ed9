/* Turns a raw sample into a `sample` record. */
#pragma once

#include "daemon/worker/join/join.h"

void sample_take(const struct raw_sample *sample, size_t size);

/* Its two halves, for a stage that stands between them. */
void sample_join(const struct raw_sample *sample, join_callback *done);
void sample_emit(const struct raw_header *header, const struct user_side *user);

/* Without the room that it reserved and did not use. */
size_t sample_size(const struct raw_sample *sample);

static inline const __u64 *sample_kernel_frames(const struct raw_sample *sample)
{
    return (const __u64 *)((const char *)sample + sample->kernel_offset);
}
