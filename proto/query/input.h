/* What every view starts from: a recording, read through a filter into a profile. */
#pragma once

#include "proto/query/filter.h"
#include "proto/query/recording/reader.h"

struct timed_sample {
    const struct bucket *bucket;
    uint64_t time;
    uint64_t weight;
    uint32_t cpu;
};

struct input {
    /* Set by the view, before it reads. */
    struct filter filter;
    bool keeps_timeline;

    const char *path;
    reader_voice *say;
    struct reader *reader;
    struct profile profile;
    struct timed_sample *timeline; /* the accepted samples, in order */
    size_t n_timed, timeline_capacity;
    uint64_t first_time; /* of the accepted records; an interval counts from its start */
    uint64_t last_time;
    struct buffer session; /* that record's text */
    size_t n_accepted;     /* samples, events and stalls */
};

/* PATH must outlast INPUT. */
int input_open(struct input *input, const char *path, reader_voice *say, struct error *error);
/* Returns 1 and the next event or stall that the filter accepts, or any other record but a sample;
 * 0 at the end. Samples go into the profile on the way. */
int input_next(struct input *input, struct stream_record *record, struct error *error);
int input_read_all(struct input *input, struct error *error);
/* The thread that the latest event woke, created or switched to; null if none. */
const struct stream_thread *input_other_thread(const struct input *input,
                                               const struct stream_record *record);
struct span input_session_member(const struct input *input, const char *key);
void input_done(struct input *input);
#define AUTO_INPUT CLEANUP(input_done)
