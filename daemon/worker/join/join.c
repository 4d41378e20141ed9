#include "daemon/worker/join/join.h"

#include "daemon/code/runtime/swift/swift.h"
#include "daemon/code/unwind/unwind.h"
#include "daemon/worker/handoff/outbox.h"
#include "daemon/worker/join/queue.h"
#include "daemon/worker/track/track.h"
#include "proto/base/table.h"

#include <sys/queue.h>

/* A capture after unwinding. */
struct unwound {
    struct callchain *stack;
    struct raw_queue queue;
    bool has_queue;
    uint64_t time;
    uint32_t task;
    struct raw_user key;
};

struct waiter {
    TAILQ_ENTRY(waiter) by_time;
    TAILQ_ENTRY(waiter) by_thread;
    struct pending_thread *thread;
    struct raw_user user;
    struct outbox_place *place;
    join_callback *done;
    struct raw_header *record;
};

struct pending_thread {
    TAILQ_HEAD(, waiter) waiters;
    /* A thread that was read where it waits may pend again in the same kernel entry. */
    struct unwound last;
    struct unwound way_out;
    bool exited;
};

static TAILQ_HEAD(, waiter) waiters = TAILQ_HEAD_INITIALIZER(waiters);
static struct table threads;
static struct unwound immediate;

static struct {
    uint64_t asked;    /* 0 if no flush is under way */
    uint64_t answered; /* 0 until its sync comes */
} flush;

static void deliver(const struct raw_header *record, const struct unwound *unwound, uint16_t flags,
                    join_callback *done)
{
    static const struct callchain unreadable = {.end = STACK_END_UNREADABLE};
    struct user_side user = {.stack = unwound ? unwound->stack : &unreadable, .flags = flags};
    if (unwound && unwound->has_queue)
        user.queue = &unwound->queue;
    done(record, &user);
}

static bool serves(const struct unwound *unwound, uint32_t task, const struct raw_user *user)
{
    return unwound->stack && unwound->task == task && unwound->key.pend == user->pend &&
           unwound->key.ip == user->ip && unwound->key.sp == user->sp;
}

/* Threads that the daemon's namespace cannot see all have tid 0, so `task` is checked too. */
static struct pending_thread *thread_of(const struct raw_header *record)
{
    bool created = false;
    struct pending_thread *thread =
        TABLE_INSERT(&threads, record->thread.tid, struct pending_thread, &created);
    if (created)
        TAILQ_INIT(&thread->waiters);
    thread->exited = false;
    return thread;
}

static void drop_if_gone(struct pending_thread *thread)
{
    if (!thread->exited || !TAILQ_EMPTY(&thread->waiters))
        return;
    free(thread->last.stack);
    free(thread->way_out.stack);
    table_remove(&threads, thread);
}

static void finish_waiter(struct waiter *waiter, const struct unwound *unwound)
{
    TAILQ_REMOVE(&waiters, waiter, by_time);
    TAILQ_REMOVE(&waiter->thread->waiters, waiter, by_thread);
    outbox_enter_place(waiter->place);
    deliver(waiter->record, unwound, STACK_DEFERRED, waiter->done);
    outbox_leave_place();
    free(waiter->record);
    free(waiter);
}

static void join_pended(const struct raw_header *record, size_t size, const struct raw_user *user,
                        join_callback *done)
{
    struct pending_thread *thread = thread_of(record);
    if (serves(&thread->last, record->task, user)) {
        deliver(record, &thread->last, STACK_DEFERRED, done);
        return;
    }
    struct waiter *waiter = xmalloc(sizeof(*waiter));
    *waiter = (struct waiter){.thread = thread,
                              .user = *user,
                              .place = outbox_hold_place(),
                              .done = done,
                              .record = xcopy(record, size)};
    TAILQ_INSERT_TAIL(&waiters, waiter, by_time);
    TAILQ_INSERT_TAIL(&thread->waiters, waiter, by_thread);
}

void join_user(const struct raw_header *record, size_t size, const struct raw_user *user,
               join_callback *done)
{
    if (user->mode == RAW_USER_PENDED) {
        join_pended(record, size, user, done);
    } else if (user->mode == RAW_USER_CAPTURED) {
        bool matches = immediate.time == record->time && immediate.task == record->task;
        deliver(record, matches ? &immediate : NULL, 0, done);
    } else if (user->mode == RAW_USER_WAY_OUT) {
        const struct pending_thread *thread = TABLE_FIND(&threads, record->thread.tid);
        bool matches = thread && serves(&thread->way_out, record->task, user);
        deliver(record, matches ? &thread->way_out : NULL, 0, done);
    } else {
        done(record, &(struct user_side){.absence = user->no_user});
    }
}

static void unwind_into(struct unwound *unwound, const struct capture *capture)
{
    const struct raw_capture *raw = capture->raw;
    const struct address_space *space = track_space(raw->header.thread.pid);
    const struct callchain *stack = unwind(space, capture);
    size_t size = callchain_size(stack->n_locations);
    unwound->stack = memcpy(xrealloc(unwound->stack, size), stack, size);
    unwound->stack = async_append(unwound->stack, space, capture);
    unwound->has_queue = raw->flags & CAPTURE_HAS_QUEUE;
    if (unwound->has_queue)
        unwound->queue = queue_complete(&raw->queue, space);
    unwound->time = raw->header.time;
    unwound->task = raw->header.task;
    unwound->key = (struct raw_user){
        .pend = raw->pend, .ip = raw->registers[REGISTER_IP], .sp = raw->registers[REGISTER_SP]};
    if (capture->n_segments > 0)
        outbox_count_capture();
}

void join_capture(const struct capture *capture)
{
    if (capture->raw->pend == 0) {
        unwind_into(&immediate, capture);
        return;
    }
    struct pending_thread *thread = thread_of(&capture->raw->header);
    if (capture->raw->pend == RAW_PEND_WAY_OUT) {
        unwind_into(&thread->way_out, capture);
        return;
    }
    unwind_into(&thread->last, capture);
    struct waiter *next = NULL;
    for (struct waiter *waiter = TAILQ_FIRST(&thread->waiters); waiter; waiter = next) {
        next = TAILQ_NEXT(waiter, by_thread);
        if (serves(&thread->last, waiter->record->task, &waiter->user))
            finish_waiter(waiter, &thread->last);
    }
}

void join_forget_thread(uint32_t tid)
{
    struct pending_thread *thread = TABLE_FIND(&threads, tid);
    if (!thread)
        return;
    thread->exited = true;
    drop_if_gone(thread);
}

bool join_begin_flush(uint64_t now)
{
    const struct waiter *oldest = TAILQ_FIRST(&waiters);
    if (!oldest || flush.asked != 0 ||
        (oldest->record->time + PEND_WAIT_MAX > now && !outbox_is_crowded()))
        return false;
    flush.asked = now;
    return true;
}

bool join_end_flush(uint64_t time)
{
    if (flush.asked == 0 || flush.answered != 0)
        return false;
    flush.answered = time;
    return true;
}

void join_expire(uint64_t watermark)
{
    bool is_end = watermark == UINT64_MAX;
    if (!is_end && (flush.answered == 0 || watermark < flush.answered))
        return;
    /* A pend made just before the request may not have been visible to the flush yet. */
    uint64_t before = is_end ? UINT64_MAX : flush.asked - PEND_WAIT_MAX / 2;
    for (struct waiter *waiter;
         (waiter = TAILQ_FIRST(&waiters)) && waiter->record->time < before;) {
        struct pending_thread *thread = waiter->thread;
        finish_waiter(waiter, NULL);
        drop_if_gone(thread);
    }
    flush.asked = 0;
    flush.answered = 0;
}
