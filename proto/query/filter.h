/* Chooses among samples. A zeroed filter accepts them all. */
#pragma once

#include "proto/query/profile.h"
#include "proto/query/stream/sieve.h"

enum filter_state {
    FILTER_ANY_STATE,
    FILTER_ON_CPU,
    FILTER_OFF_CPU,
};

struct filter {
    const char *process; /* a pid */
    const char *thread;  /* a tid or a thread's name */
    const char *queue;   /* a serial or a label */
    const char *measure; /* its name */
    enum filter_state state;
    enum frames_shown frames; /* for the decoder */
    uint64_t from;            /* from the session's start */
    uint64_t to;              /* exclusive; 0 means the end */
};

bool filter_accepts_thread(const struct filter *filter, const struct stream_thread *thread);
/* Everything but the time range. */
bool filter_accepts_key(const struct filter *filter, const struct sample_key *key);
/* Whether the interval of LENGTH that ends at END, or that instant, touches the range. */
bool filter_accepts_time(const struct filter *filter, uint64_t end, uint64_t length);
/* An off-CPU sample can stand for a long wait, so it is cut to the part inside the range. */
bool filter_apply(const struct filter *filter, struct sample *sample);
