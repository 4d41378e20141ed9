/* Tells a stall in two or three lines. */
#pragma once

#include "client/views/stalls/activity.h"
#include "proto/query/waits/stall.h"

/* It starts zeroed, but for the options. */
struct stall_story {
    bool shows_stacks;
    uint64_t threshold;
    uint64_t wall_start;
    struct activity activity;
};

/* Takes each record of the stream. */
void stall_story_observe(struct stall_story *story, const struct stream_record *record);
/* STALL was read from RECORD. ALLOWANCE may be null. */
void stall_story_tell(const struct stall_story *story, const struct stream_record *record,
                      const struct stall *stall, struct allowance *allowance, struct buffer *out);
void stall_story_done(struct stall_story *story);
