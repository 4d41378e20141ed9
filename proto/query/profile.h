/* Samples added up by what they have in common. A profile points to the threads and stacks of its
 * records, which must outlast it and have one frame list. Names are read only when a view is made,
 * so a late `rename` holds.
 */
#pragma once

#include "proto/base/table.h"
#include "proto/query/buckets.h"
#include "proto/query/stream/allowance.h"

#define MEASURE_TIME "time"
#define MEASURE_EVENTS "events"
/* With an allowance. A view's work grows with their number. */
#define MEASURES_MAX 128

struct unit {
    const char *name;      /* in JSON */
    const char *long_name; /* in pprof */
    bool is_duration;
};

/* What a weight counts. Weights of different measures are never added. */
struct measure {
    const char *name; /* MEASURE_TIME, MEASURE_EVENTS, an event's field, or a counter's event */
    const struct unit *unit;
    bool is_time;      /* a sample stands for the stretch of a thread's life that ends at it */
    bool is_of_events; /* its samples are taken by kdebug triggers */
    uint32_t index;    /* in order of first appearance */
    uint64_t samples;
    uint64_t weight;
    uint64_t off_cpu; /* the part of the weight */
    uint64_t divisor; /* the greatest that divides every sample's weight */
};

struct queue {
    uint64_t serial;
    const char *label; /* null if it has none */
    const char *name;  /* the label, or one made from the serial */
    uint32_t index;
};

struct sample {
    struct sample_key key;
    uint64_t time;
    uint64_t weight;
};

/* A zeroed profile is empty. */
struct profile {
    struct buckets buckets;
    struct table measures; /* of struct measure, by name */
    struct table queues;   /* of struct queue */
    struct buffer scratch;
    struct allowance *allowance; /* pays for it, and for what is made from it; may be null */
};

/* Adds RECORD if it is a sample. */
void profile_feed(struct profile *profile, const struct stream_record *record);
/* The same in two steps, for a caller that chooses among the samples. */
struct sample profile_read_sample(struct profile *profile, const struct stream_record *record);
const struct bucket *profile_add(struct profile *profile, const struct sample *sample);
/* KEY is another profile's. Returns the one that means the same in PROFILE. */
struct sample_key profile_adopt_key(struct profile *profile, struct sample_key key);
/* Adds the samples of another profile's BUCKET under KEY. */
void profile_add_bucket(struct profile *profile, const struct sample_key *key,
                        const struct bucket *bucket);

/* The measure for a view that can show only one: time, else the one with most samples, or null. */
const struct measure *profile_main_measure(const struct profile *profile);

/* The frames of its stream, which is an empty list if no sample has a stack. */
const struct frame_list *profile_frames(const struct profile *profile);

/* Leaves PROFILE empty, and fit for use. */
void profile_done(struct profile *profile);
#define AUTO_PROFILE CLEANUP(profile_done)
