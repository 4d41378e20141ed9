/* Tells a stall in two or three lines. */
#pragma once

#include "client/views/stalls/activity.h"
#include "proto/base/chronology.h"
#include "proto/query/waits/stall.h"

/* It starts zeroed, but for the options. */
struct stall_story {
    bool shows_stacks;
    uint64_t threshold;
    struct anchor clock; /* the latest */
    int64_t day;         /* of the latest stall that was told, on the user's clock */
    struct activity activity;
};

/* Takes each record of the stream. */
void stall_story_observe(struct stall_story *story, const struct stream_record *record);
/* STALL was read from RECORD. ALLOWANCE may be null. */
void stall_story_tell(struct stall_story *story, const struct stream_record *record,
                      const struct stall *stall, struct allowance *allowance, struct buffer *out);
void stall_story_done(struct stall_story *story);
