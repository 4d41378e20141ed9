#include "daemon/worker/join/join.h"

#include "daemon/worker/join/queue.h"
#include "proto/base/table.h"

#include <sys/queue.h>

struct waiter {
    TAILQ_ENTRY(waiter) by_time;
    TAILQ_ENTRY(waiter) by_thread;
    struct pending_thread *thread;
    struct raw_user user;
    struct outbox_place *place;
    struct joiner done;
    struct raw_header *record;
};

struct pending_thread {
    TAILQ_HEAD(, waiter) waiters;
    /* A thread that was read where it waits may pend again in the same kernel entry. */
    struct unwound last;
    struct unwound at_switch_out;
    bool exited;
};

void join_init(struct join *join, struct outbox *outbox, struct tracker *tracker)
{
    *join = (struct join){outbox, tracker, unwinder_new(tracker->modules, &outbox->notes)};
    TAILQ_INIT(&join->waiters);
}

static void deliver(const struct raw_header *record, const struct unwound *unwound, uint16_t flags,
                    struct joiner done)
{
    static const struct callchain unreadable = {.end = STACK_END_UNREADABLE};
    struct user_side user = {.stack = unwound ? unwound->stack : &unreadable, .flags = flags};
    if (unwound && unwound->has_queue)
        user.queue = &unwound->queue;
    done.call(done.user, record, &user);
}

static bool serves(const struct unwound *unwound, uint32_t task, const struct raw_user *user)
{
    return unwound->stack && unwound->task == task && unwound->key.pend == user->pend &&
           unwound->key.ip == user->ip && unwound->key.sp == user->sp;
}

/* Threads that the daemon's namespace cannot see all have tid 0, so `task` is checked too. */
static struct pending_thread *thread_of(struct join *join, const struct raw_header *record)
{
    bool created = false;
    struct pending_thread *thread =
        TABLE_INSERT(&join->threads, record->thread.tid, struct pending_thread, &created);
    if (created)
        TAILQ_INIT(&thread->waiters);
    thread->exited = false;
    return thread;
}

static void drop_if_gone(struct join *join, struct pending_thread *thread)
{
    if (!thread->exited || !TAILQ_EMPTY(&thread->waiters))
        return;
    callchain_free(thread->last.stack);
    callchain_free(thread->at_switch_out.stack);
    table_remove(&join->threads, thread);
}

static void finish_waiter(struct join *join, struct waiter *waiter, const struct unwound *unwound)
{
    TAILQ_REMOVE(&join->waiters, waiter, by_time);
    TAILQ_REMOVE(&waiter->thread->waiters, waiter, by_thread);
    outbox_enter_place(join->outbox, waiter->place);
    deliver(waiter->record, unwound, STACK_DEFERRED, waiter->done);
    outbox_leave_place(join->outbox);
    free(waiter->record);
    free(waiter);
}

static void join_pended(struct join *join, const struct raw_header *record, size_t size,
                        const struct raw_user *user, struct joiner done)
{
    struct pending_thread *thread = thread_of(join, record);
    if (serves(&thread->last, record->task, user)) {
        deliver(record, &thread->last, STACK_DEFERRED, done);
        return;
    }
    struct waiter *waiter =
        XNEW(struct waiter, .thread = thread, .user = *user,
             .place = outbox_hold_place(join->outbox), .done = done, .record = xcopy(record, size));
    TAILQ_INSERT_TAIL(&join->waiters, waiter, by_time);
    TAILQ_INSERT_TAIL(&thread->waiters, waiter, by_thread);
}

void join_user(struct join *join, const struct raw_header *record, size_t size,
               const struct raw_user *user, struct joiner done)
{
    if (user->mode == RAW_USER_PENDED) {
        join_pended(join, record, size, user, done);
    } else if (user->mode == RAW_USER_CAPTURED) {
        bool matches = join->immediate.time == record->time && join->immediate.task == record->task;
        deliver(record, matches ? &join->immediate : NULL, 0, done);
    } else if (user->mode == RAW_USER_SWITCH_OUT) {
        const struct pending_thread *thread = TABLE_FIND(&join->threads, record->thread.tid);
        bool matches = thread && serves(&thread->at_switch_out, record->task, user);
        deliver(record, matches ? &thread->at_switch_out : NULL, 0, done);
    } else {
        done.call(done.user, record, &(struct user_side){.absence = user->no_user});
    }
}

static void unwind_into(struct join *join, struct unwound *unwound, const struct capture *capture)
{
    const struct raw_capture *raw = capture->raw;
    const struct address_space *space = track_space(join->tracker, raw->header.thread.pid);
    callchain_free(unwound->stack);
    unwound->stack = callchain_keep(unwind(join->unwinder, space, capture));
    unwound->has_queue = raw->flags & CAPTURE_HAS_QUEUE;
    if (unwound->has_queue)
        unwound->queue = queue_complete(&raw->queue, space);
    unwound->time = raw->header.time;
    unwound->task = raw->header.task;
    unwound->key = (struct raw_user){
        .pend = raw->pend, .ip = raw->registers[REGISTER_IP], .sp = raw->registers[REGISTER_SP]};
    if (capture->n_segments > 0)
        outbox_count_capture(join->outbox);
}

void join_capture(struct join *join, const struct capture *capture)
{
    if (capture->raw->pend == 0) {
        unwind_into(join, &join->immediate, capture);
        return;
    }
    struct pending_thread *thread = thread_of(join, &capture->raw->header);
    if (capture->raw->pend == RAW_PEND_SWITCH_OUT) {
        unwind_into(join, &thread->at_switch_out, capture);
        return;
    }
    unwind_into(join, &thread->last, capture);
    struct waiter *next = NULL;
    for (struct waiter *waiter = TAILQ_FIRST(&thread->waiters); waiter; waiter = next) {
        next = TAILQ_NEXT(waiter, by_thread);
        if (serves(&thread->last, waiter->record->task, &waiter->user))
            finish_waiter(join, waiter, &thread->last);
    }
}

void join_forget_thread(struct join *join, uint32_t tid)
{
    struct pending_thread *thread = TABLE_FIND(&join->threads, tid);
    if (!thread)
        return;
    thread->exited = true;
    drop_if_gone(join, thread);
}

bool join_wants_flush(struct join *join, uint64_t now)
{
    const struct waiter *oldest = TAILQ_FIRST(&join->waiters);
    return oldest && join->flush.time == 0 &&
           (oldest->record->time + PEND_WAIT_MAX <= now || outbox_is_crowded(join->outbox));
}

void join_note_flush(struct join *join, const struct sync *sync)
{
    join->flush = *sync;
}

void join_expire(struct join *join, uint64_t watermark)
{
    bool is_end = watermark == UINT64_MAX;
    if (!is_end && (join->flush.time == 0 || watermark < join->flush.time))
        return;
    /* A pend made just before the flush may not have been visible to it yet. */
    uint64_t before = is_end ? UINT64_MAX : join->flush.flushed_at - PEND_WAIT_MAX / 2;
    for (struct waiter *waiter;
         (waiter = TAILQ_FIRST(&join->waiters)) && waiter->record->time < before;) {
        struct pending_thread *thread = waiter->thread;
        finish_waiter(join, waiter, NULL);
        drop_if_gone(join, thread);
    }
    join->flush = (struct sync){0};
}
