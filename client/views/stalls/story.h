/* Tells each stall of a stream in two or three lines. */
#pragma once

#include "client/views/stalls/activity.h"

/* It starts zeroed, but for the options. */
struct stall_story {
    bool shows_idle;
    bool shows_stacks;
    uint64_t threshold;
    uint64_t wall_start;
    uint64_t n_over; /* the threshold, hidden ones included */
    uint64_t n_hidden;
    struct activity activity;
};

/* Takes each record of the stream, which DECODER gave, and appends what there is to tell. */
void stall_story_add(struct stall_story *story, const struct decoder *decoder,
                     const struct stream_record *record, struct buffer *out);
void stall_story_done(struct stall_story *story);
