/* A filter at work. It remembers which of its criteria anything has met, and the names nearest to
 * the others, so that it can say why it kept nothing. */
#pragma once

#include "proto/query/events/during.h"
#include "proto/query/filter.h"
#include "proto/query/pattern.h"
#include "proto/query/recording/coverage.h"
#include "proto/query/waits/stall.h"

enum criterion {
    CRITERION_FOCUS,
    CRITERION_IGNORE,
    CRITERION_PID,
    CRITERION_PROCESS,
    CRITERION_THREAD,
    CRITERION_QUEUE,
    CRITERION_MEASURE,
    CRITERION_COUNT,
};

#define CRITERION_PATTERNS (CRITERION_IGNORE + 1)

struct selection {
    struct filter filter;
    struct allowance *allowance; /* may be null */
    struct sieve sieve;          /* its patterns see only the frames that pass this */
    struct during during;        /* for the caller to fill, before it asks */
    /* From selection_settle(). */
    struct range_text range; /* the stream's */
    struct window window;    /* the part of it that is chosen */
    uint64_t covered;        /* how much of that has data */
    struct buffer remarks;   /* terminated messages about the rest, and about what lies outside */

    /* Private. */
    struct pattern *patterns[CRITERION_PATTERNS];
    struct frame_matches *frames; /* by index */
    size_t n_frames, frames_capacity;
    struct search {
        bool is_met;
        const void *last; /* that it was offered */
        struct nearest nearest;
    } searches[CRITERION_COUNT];
    bool is_placed, has_seen, has_seen_time, has_kept;
    uint64_t latest;
};

/* SELECTION starts zeroed, and needs selection_done() even after a failure. An error's message
 * starts with the name of the filter's member. */
int selection_init(struct selection *selection, const struct filter *filter, struct error *error);
void selection_done(struct selection *selection);

/* Call it with the COVERAGE of the whole stream: before selection_explain(), and if the filter
 * needs it, before any question. A later call leaves the filter as the first made it. */
int selection_settle(struct selection *selection, const struct coverage *coverage,
                     struct error *error);

/* Whether it can be asked questions. */
static inline bool selection_is_settled(const struct selection *selection)
{
    return !selection->filter.needs_coverage || selection->is_placed;
}

/* A sample is asked about in these two steps. A wait is cut to the part that is wanted. */
bool selection_accepts_key(struct selection *selection, const struct sample_key *key);
bool selection_cut_sample(struct selection *selection, struct sample *sample);
bool selection_accepts_stall(struct selection *selection, const struct stall *stall);
bool selection_accepts_event(struct selection *selection, const struct logged_event *event);
/* For a view that prints as it reads, and has no filter that needs samples. Give it every record.
 * Any but a sample, an event, a stall or the note of a gap is accepted. */
bool selection_accepts_record(struct selection *selection, const struct stream_record *record);

/* Fails if what it has kept cannot be trusted. */
int selection_check(const struct selection *selection, struct error *error);
/* Appends the remarks, and then a terminated message for each criterion that nothing met, or one if
 * nothing met all. */
void selection_explain(struct selection *selection, struct buffer *messages);
