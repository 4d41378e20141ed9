/* PET, "profile every thread". The CPU timer samples the threads that run, and rounds of a task
 * iterator read the others where they wait. A round writes nothing for a thread that has not run.
 */
#pragma once

#include "daemon/bpf/action.h"

/* However rarely a waiting thread is walked, the worker hears of its weight this often. */
#define PET_UNREPORTED_MAX 1000000000ULL

static __always_inline struct pet_books *pet_books_of(struct task_struct *task)
{
    struct sampled_thread *thread = sampled_thread_add(task);
    if (!thread)
        return NULL;
    struct pet_books *books = &thread->pet;
    if (books->opened_at)
        return books;
    /* The round before would have seen it, had it been a target then. */
    struct task_struct___sampling *details = task_details(task);
    books->opened_at = larger_of(details->start_time, sampling.previous_round);
    if (books->opened_at != details->start_time) {
        books->run_time_at_opening = details->se.sum_exec_runtime;
        books->delay_paid = task_run_delay(task);
    }
    return books;
}

static __always_inline __u64 pet_debt(const struct pet_books *books, __u64 now)
{
    return excess_of(now, books->opened_at + books->on_cpu_paid + books->off_cpu_paid);
}

/* A timer that fires late skips periods. They are this thread's if it ran all through them. */
static __always_inline __u64 pet_pay_running(struct pet_books *books, struct task_struct *task,
                                             __u64 now)
{
    __u64 period = sampling.pet_period;
    __u64 switches = task_switches(task);
    __u64 weight = period;
    if (books->hit_at && switches == books->switches_when_hit)
        weight = larger_of(smaller_of(now - books->hit_at + period / 2, pet_debt(books, now)) /
                               period * period,
                           period);
    books->hit_at = now;
    books->switches_when_hit = switches;
    books->on_cpu_paid += weight;
    return weight;
}

SEC("perf_event")
int pet_timer_fire(struct bpf_perf_event_data *context)
{
    struct moment moment;
    if (!moment_begin(&moment, context, TRIGGER_PET))
        return 0;
    struct pet_books *books = pet_books_of(moment.task);
    moment.weight = books ? pet_pay_running(books, moment.task, moment.time) : sampling.pet_period;
    moment.in_kernel = arch_interrupted_kernel(context);
    action_run(&moment, sampling.pet_action);
    return 0;
}

/* A thread that is only preempted gets no more than the scheduler says that it waited. Otherwise
 * a round that itself preempts the target would move sleep onto running code. */
static __always_inline __u64 pet_owed_to_wait(const struct pet_books *books,
                                              struct task_struct *task, __u64 now, bool same_wait)
{
    __u64 debt = pet_debt(books, now);
    if (task->__state != 0)
        return debt;
    return smaller_of(debt, same_wait ? now - books->seen_at
                                      : excess_of(task_run_delay(task), books->delay_paid));
}

static __always_inline void pet_pay_wait(struct pet_books *books, struct task_struct *task,
                                         __u64 now, __u64 weight)
{
    books->off_cpu_paid += weight;
    books->delay_paid = task->__state != 0 ? task_run_delay(task) : books->delay_paid + weight;
    books->seen_at = now;
}

/* Sends the weight that the worker has not heard of. If the ring is full, it stays in the books. */
static __noinline bool pet_report(struct moment *moment, struct pet_books *books,
                                  enum pet_news news)
{
    struct raw_pet_weight *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
    if (!record) {
        if (news == PET_THREAD_OVER)
            count_loss(LOSS_BUFFER_FULL);
        return false;
    }
    header_fill(&record->header, RAW_PET_WEIGHT, moment->time, moment->task, moment->mark);
    record->weight = __sync_lock_test_and_set(&books->unreported, 0);
    record->news = news;
    books->waiting = news == PET_STILL_WAITING;
    ring_submit(record);
    return true;
}

/* A walk can wait for a later round, and a running thread's sample cannot. */
static __always_inline bool ring_is_crowded(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >
           bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 2;
}

/* Copies a thread that is on no CPU. Returns false if the ring is full or the thread ran. */
static __always_inline bool pet_walk(struct moment *moment, const struct kernel_action *action,
                                     __u64 switches, bool same_wait)
{
    struct task_struct *task = moment->task;
    __u32 samplers = *(volatile const __u32 *)&action->samplers;
    struct raw_user user = {.mode = RAW_USER_UNWANTED};
    if (samplers & SAMPLERS_USER) {
        user.no_user = user_side_absence(task);
        user.mode = user.no_user == NO_USER_NONE ? RAW_USER_CAPTURED : RAW_USER_ABSENT;
    }
    if (user.mode == RAW_USER_CAPTURED) {
        struct raw_capture *capture =
            capture_take(task, moment->mark, moment->time, 0, samplers, true);
        if (!capture) {
            count_loss(LOSS_BUFFER_FULL);
            return false;
        }
        if (task_is_on_cpu(task) || task_switches(task) != switches) {
            ring_discard(capture);
            return false;
        }
        ring_submit(capture);
    }

    struct raw_sample *sample =
        sample_take(moment, sampling.pet_action, action, samplers, &user, false);
    if (!sample) {
        count_loss(LOSS_BUFFER_FULL);
        return false;
    }
    if (task_is_on_cpu(task) || task_switches(task) != switches) {
        ring_discard(sample);
        return false;
    }
    sample->header.kind = RAW_PET_WALK;
    sample->header.cpu = task_details(task)->thread_info.cpu;
    sample->flags |= same_wait ? SAMPLE_SAME_WAIT : 0;
    ring_submit(sample);
    return true;
}

/* What is left when a thread or the session ends. The timer's luck is not time off the CPU. */
static __always_inline __u64 pet_last_debt(const struct pet_books *books, struct task_struct *task,
                                           __u64 now)
{
    __u64 run_time = task_details(task)->se.sum_exec_runtime - books->run_time_at_opening;
    return smaller_of(pet_debt(books, now),
                      excess_of(now, books->opened_at + run_time + books->off_cpu_paid));
}

static __always_inline void pet_visit(struct moment *moment, struct pet_books *books,
                                      const struct kernel_action *action)
{
    struct task_struct *task = moment->task;
    __u64 switches = task_switches(task);
    bool running = task_is_on_cpu(task);
    bool same_wait = books->waiting && !running && switches == books->switches_when_seen;
    if (books->waiting && !same_wait && !pet_report(moment, books, PET_WAIT_OVER))
        return;
    if (running)
        return;

    __u64 weight = pet_owed_to_wait(books, task, moment->time, same_wait);
    if (same_wait && ++books->idle_rounds < sampling.idle_rate) {
        pet_pay_wait(books, task, moment->time, weight);
        books->unreported += weight;
        if (books->unreported >= PET_UNREPORTED_MAX)
            pet_report(moment, books, PET_STILL_WAITING);
        return;
    }
    moment->weight = weight + books->unreported;
    if (ring_is_crowded() || !pet_walk(moment, action, switches, same_wait))
        return;
    pet_pay_wait(books, task, moment->time, weight);
    books->unreported = 0;
    books->idle_rounds = 0;
    books->switches_when_seen = switches;
    books->waiting = true;
    books->walked = true;
}

/* The last round comes after the session has stopped, and only closes books that are open. */
static __always_inline struct thread_mark *pet_mark(struct task_struct *task)
{
    if (!sampling.is_last_round)
        return target_mark(task);
    struct thread_mark *mark = mark_find(task);
    return mark && mark->admission == ADMISSION_TARGET && sampled_thread_find(task) ? mark : NULL;
}

SEC("iter.s/task")
int pet_round(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct thread_mark *mark = task && !(task->flags & PF_EXITING) ? pet_mark(task) : NULL;
    struct pet_books *books = mark ? pet_books_of(task) : NULL;
    if (!books || books->closed)
        return 0;
    struct moment moment = {.task = task,
                            .mark = mark,
                            .time = bpf_ktime_get_ns(),
                            .trigger = TRIGGER_PET,
                            .in_kernel = true};
    const struct kernel_action *action = action_find(sampling.pet_action, mark);
    if (!action) {
        books->off_cpu_paid += pet_debt(books, moment.time);
        if (books->waiting)
            pet_report(&moment, books, PET_WAIT_OVER);
        return 0;
    }
    if (!sampling.is_last_round) {
        pet_visit(&moment, books, action);
    } else if (books->walked) {
        books->unreported += pet_last_debt(books, task, moment.time);
        pet_report(&moment, books, PET_THREAD_OVER);
    }
    return 0;
}

/* The rest of the debt goes to the thread's last wait. If no round ever found one, where it waited
 * is unknown, and the sample has no stack. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(pet_exit)
{
    struct moment moment;
    struct pet_books *books =
        moment_begin(&moment, ctx, TRIGGER_PET) ? pet_books_of(moment.task) : NULL;
    if (!books)
        return 0;
    books->closed = true;
    const struct kernel_action *action = action_find(sampling.pet_action, moment.mark);
    moment.weight = action ? pet_last_debt(books, moment.task, moment.time) : 0;
    if (books->walked) {
        books->unreported += moment.weight;
        pet_report(&moment, books, PET_THREAD_OVER);
    } else if (action && moment.weight > 0) {
        struct raw_user user = {.mode = RAW_USER_ABSENT, .no_user = NO_USER_EXIT};
        moment.in_kernel = false;
        struct raw_sample *sample =
            sample_take(&moment, sampling.pet_action, action, action->samplers, &user, false);
        if (sample)
            ring_submit(sample);
        else
            count_loss(LOSS_BUFFER_FULL);
    }
    return 0;
}
