/* Unwinds each capture once, and joins it to the records that refer to it. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/code/module/capture.h"
#include "daemon/code/unwind/unwind.h"
#include "daemon/ipc/messages.h"
#include "daemon/worker/handoff/outbox.h"
#include "daemon/worker/track/track.h"
#include "proto/base/duration.h"

/* A thread that stays in the kernel this long is read where it waits. */
#define PEND_WAIT_MAX (100 * MILLISECOND)

struct user_side {
    const struct callchain *stack; /* null if none was wanted, or the thread has no user side */
    const struct raw_queue *queue; /* null if none was read */
    enum no_user absence;
    uint16_t flags; /* STACK_DEFERRED or 0 */
};

/* A capture after unwinding. */
struct unwound {
    struct callchain *stack;
    struct raw_queue queue;
    bool has_queue;
    uint64_t time;
    uint32_t task;
    struct raw_user key;
};

struct join {
    struct outbox *outbox;
    struct tracker *tracker;
    struct unwinder *unwinder;
    TAILQ_HEAD(, waiter) waiters;
    struct table threads;
    struct unwound immediate; /* the latest capture that was taken at its trigger */
    struct sync flush;        /* the one whose captures are still to come, or zeros */
};

void join_init(struct join *join, struct outbox *outbox, struct tracker *tracker);

/* Builds its records with outbox_begin(), and must not call join_user(). */
typedef void join_callback(void *user, const struct raw_header *record,
                           const struct user_side *side);

struct joiner {
    join_callback *call;
    void *user;
};

/* Calls DONE with RECORD, or a copy, and the user side that USER names: at once, or when the
 * capture comes, in which case its records still take their place in time. It is always called. */
void join_user(struct join *join, const struct raw_header *record, size_t size,
               const struct raw_user *user, struct joiner done);

void join_capture(struct join *join, const struct capture *capture);
void join_forget_thread(struct join *join, uint32_t tid);

/* Whether to ask now for pended threads to be read where they wait. */
bool join_wants_flush(struct join *join, uint64_t now);
/* They have been, before SYNC. */
void join_note_flush(struct join *join, const struct sync *sync);
/* Gives up on the pends that a flush before WATERMARK did not resolve. */
void join_expire(struct join *join, uint64_t watermark);
