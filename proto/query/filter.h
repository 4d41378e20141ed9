/* What a view has been asked to keep, and the tests that need nothing more. selection.h has the
 * others. A zeroed filter accepts everything. */
#pragma once

#include "proto/base/moment.h"
#include "proto/query/profile.h"
#include "proto/query/stream/sieve.h"

enum filter_state {
    FILTER_ANY_STATE,
    FILTER_ON_CPU,
    FILTER_OFF_CPU,
};

struct filter {
    const char *pid;
    const char *process; /* its name */
    const char *thread;  /* a tid or a thread's name */
    const char *queue;   /* a serial or a label */
    const char *measure; /* its name */
    const char *focus;   /* these two are regular expressions */
    const char *ignore;
    const char *during; /* an EVENT */
    enum filter_state state;
    struct moment start, end; /* as they were asked for */
    bool needs_coverage;      /* the next two are known only once the whole stream is */
    uint64_t from;            /* from the session's start */
    uint64_t to;              /* exclusive; 0 means the end */
    struct frame_choice frames;
};

static inline bool filter_needs_times(const struct filter *filter)
{
    return filter->during || filter->needs_coverage || filter->from != 0 || filter->to != 0;
}

/* Whether it asks for something that only samples have, and stalls do not. */
static inline bool filter_needs_samples(const struct filter *filter)
{
    return filter->queue || filter->measure || filter->state != FILTER_ANY_STATE;
}

static inline bool filter_needs_stacks(const struct filter *filter)
{
    return filter->focus || filter->ignore;
}

/* The scheduler, and the hook of an event, are machinery too. See amounts.h. */
static inline bool filter_credits_program(const struct filter *filter)
{
    return filter->frames.shown == FRAMES_LANGUAGE;
}

/* Fails if they are in the wrong order. */
int filter_set_window(struct filter *filter, struct moment start, struct moment end,
                      struct error *error);

/* Whether it can leave out any record, rather than only frames. */
bool filter_chooses(const struct filter *filter);

/* WANTED may be null, for any. */
bool filter_names_number(const char *wanted, uint64_t number);
bool filter_names_task(const char *wanted, const char *comm);
bool filter_names_queue(const char *wanted, const struct queue *queue);

/* THREAD may be null. */
bool filter_accepts_thread(const struct filter *filter, const struct stream_thread *thread);
/* By thread, queue, measure and state. */
bool filter_accepts_key(const struct filter *filter, const struct sample_key *key);
/* Whether the interval of LENGTH that ends at END, or that instant, touches the range. */
bool filter_accepts_time(const struct filter *filter, uint64_t end, uint64_t length);
