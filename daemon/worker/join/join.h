/* Unwinds each capture once, and joins it to the records that refer to it. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/code/module/capture.h"
#include "proto/base/duration.h"

/* A thread that stays in the kernel this long is read where it waits. */
#define PEND_WAIT_MAX (100 * MILLISECOND)

struct user_side {
    const struct callchain *stack; /* null if none was wanted, or the thread has no user side */
    const struct raw_queue *queue; /* null if none was read */
    enum no_user absence;
    uint16_t flags; /* STACK_DEFERRED or 0 */
};

/* Builds its records with outbox_begin(), and must not call join_user(). */
typedef void join_callback(const struct raw_header *record, const struct user_side *user);

/* Calls DONE with RECORD, or a copy, and the user side that USER names: at once, or when the
 * capture comes, in which case its records still take their place in time. It is always called. */
void join_user(const struct raw_header *record, size_t size, const struct raw_user *user,
               join_callback *done);

void join_capture(const struct capture *capture);
void join_forget_thread(uint32_t tid);

/* Whether to ask now for pended threads to be read where they wait. */
bool join_begin_flush(uint64_t now);
/* The sync at TIME has come. Returns whether it answered such a request. */
bool join_end_flush(uint64_t time);
/* Gives up on the pends that a flush before WATERMARK did not resolve. */
void join_expire(uint64_t watermark);
