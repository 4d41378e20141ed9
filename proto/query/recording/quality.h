/* How far a stream can be trusted: the counts behind the quality line. */
#pragma once

#include "proto/query/recording/loss.h"
#include "proto/query/stream/decoder.h"

struct quality {
    uint64_t samples;
    uint64_t events;
    uint64_t stalls;
    struct loss lost;
    uint64_t ends[STACK_END_COUNT]; /* the samples' user stacks, by why they ended */
    uint64_t inferred;              /* those of them that have a gap */
    bool has_summary;
    bool is_damaged;
};

/* Counts a line without decoding it, and returns its type. The ends come with the summary. */
enum record_type quality_count_line(struct quality *quality, struct span line);
/* Counts a decoded record, which works for a stream that has no summary too. */
void quality_count_record(struct quality *quality, const struct stream_record *record);
void quality_read_summary(struct quality *quality, struct span summary);

/* "3012 samples, 99.7% of user stacks complete (cut: 9 depth), 0 lost" */
void quality_describe(const struct quality *quality, struct buffer *out);
