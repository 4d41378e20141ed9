/* Work that may block, or that grows with the machine, done by a thread beside the loop. Errands of
 * one user and one kind are done one after another, in order, so one that hangs holds up only
 * those. Whoever begins errands limits how many wait. */
#pragma once

#include "proto/base/error.h"

#include <event2/event.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <sys/types.h>

struct errands;

struct errand_kind {
    /* In the thread. It may use nothing but what DATA owns. */
    void (*work)(void *data);
    /* In the loop, afterwards. It frees DATA. */
    void (*finish)(void *data, bool is_abandoned);
};

/* The errand lasts until its finish() is called. */
struct errand *errand_begin(struct errands *errands, const struct errand_kind *kind, uid_t uid,
                            void *data);
/* If the work IS_SHORT, does it and finishes at once, and returns null. */
struct errand *errand_begin_unless(struct errands *errands, bool is_short,
                                   const struct errand_kind *kind, uid_t uid, void *data);
/* The work is left out if it has not begun. ERRAND may be null. */
void errand_abandon(struct errand *errand);

int errands_new(struct event_base *loop, struct errands **errands, struct error *error);
/* Gives those that remain a moment to finish. */
void errands_finish(struct errands *errands);
void errands_free(struct errands *errands);
