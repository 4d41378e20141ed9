/* What a stream lost, why, and what to change about it. */
#pragma once

#include "proto/base/json/span.h"

#define LOSS_REASONS_MAX 12
#define LOSS_REASON_SIZE 32

struct loss_reason {
    char name[LOSS_REASON_SIZE];
    uint64_t count;
};

/* It starts zeroed. */
struct loss {
    uint64_t count;
    struct loss_reason reasons[LOSS_REASONS_MAX]; /* largest first; they may not cover the count */
    size_t n_reasons;
    bool has_timers; /* these two choose the advice */
    bool has_triggers;
};

void loss_read_session(struct loss *loss, struct span session);
/* Takes a `lost` record. */
void loss_add(struct loss *loss, struct span lost);
/* "0 lost", or "50 lost (25.0%: buffer_full; raise --buffer-size or lower -F)". N_KEPT is how many
 * samples, events and stalls came through. */
void loss_describe(const struct loss *loss, uint64_t n_kept, struct buffer *out);
