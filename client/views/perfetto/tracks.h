/* Chrome trace events, and the tracks that they lie on. Slices on one track must nest, so a thread
 * has a track for each lane that it uses. The first has its tid, and the rest have made-up ones. */
#pragma once

#include "client/views/formats.h"

enum lane {
    LANE_EVENTS,
    LANE_STATES,
    LANE_STALLS,
    LANE_SAMPLES,
    LANE_COUNT,
};

/* A start event that waits for its end. */
struct open_slice {
    uint32_t event;
    uint64_t time;
    char *name;
    struct buffer arguments; /* a JSON object, still open */
};

struct timeline {
    const struct stream_thread *thread; /* under its latest name */
    uint32_t tid;                       /* differs for each CPU's idle thread */
    uint32_t track_of[LANE_COUNT];      /* from 1; 0 if the lane is unused */
    uint32_t n_tracks;

    struct open_slice *open;
    size_t n_open, open_capacity;

    const char *state; /* null if unknown */
    uint64_t state_since;
    bool has_switches;

    uint32_t node; /* the stack whose slices are open, and when its last sample ended */
    uint64_t node_until;
};

struct tracks {
    struct input *input;
    struct sink *sink;
    struct buffer *out;
    struct allowance *allowance;
    size_t event_start; /* in OUT, of the event that is open */
    struct table timelines;
    uint64_t n_overlapping;
};

struct timeline *tracks_timeline(struct tracks *tracks, const struct stream_thread *thread,
                                 uint32_t cpu);
/* Starts an event. The caller may add members, and then calls tracks_close_event(). */
void tracks_open_event(struct tracks *tracks, struct timeline *timeline, enum lane lane,
                       const char *phase, const char *name, uint64_t time);
/* The same for a whole slice. */
void tracks_open_slice(struct tracks *tracks, struct timeline *timeline, enum lane lane,
                       const char *name, uint64_t start, uint64_t end);
void tracks_close_event(struct tracks *tracks);
/* Ends the slice of the thread's state, if that changes. STATE is a literal, or null. */
void tracks_set_state(struct tracks *tracks, struct timeline *timeline, const char *state,
                      uint64_t time);
void tracks_put_names(struct tracks *tracks);
void tracks_done(struct tracks *tracks);

/* events.c: events, losses and gaps as they are read, and then what they left open. */
void tracks_take_event(struct tracks *tracks, const struct stream_record *record);
void tracks_take_loss(struct tracks *tracks, const struct stream_record *record);
void tracks_take_gap(struct tracks *tracks, const struct stream_record *record);
void tracks_finish_events(struct tracks *tracks, uint64_t time);

/* clock.c: once all has been read. */
void tracks_put_coverage(struct tracks *tracks);
