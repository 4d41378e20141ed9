/* PET's arithmetic: how much of a thread's lifetime each sighting of it is worth. */
#pragma once

#include "daemon/bpf/lib/thread.h"

/* In periods. Preemption that no round catches for this long counts with the thread's waits. */
#define PET_UNSEEN_PREEMPTION_MAX 16

static __always_inline struct pet_books *pet_books_of(struct task_struct *task)
{
    struct sampled_thread *thread = sampled_thread_add(task);
    if (!thread)
        return NULL;
    struct pet_books *books = &thread->pet;
    if (books->opened_at)
        return books;
    books->opened_at = task->start_time;
    /* An older thread would have been seen by now, so it has only just joined the target. */
    if (task->start_time < sampling.previous_full_round) {
        books->opened_at = sampling.previous_round;
        books->run_time_at_opening = task->se.sum_exec_runtime;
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

/* Preempted time and blocked time are owed separately, so neither moves onto the other's stack,
 * even though a round is more likely to run at some moments of a busy machine than at others. */
static __always_inline __u64 pet_owed_to_wait(const struct pet_books *books, __u64 now)
{
    __u64 debt = pet_debt(books, now);
    __u64 preempted_at = books->preempted_at;
    if (!preempted_at)
        return excess_of(debt, books->unseen_preemption);
    return smaller_of(debt, books->unseen_preemption + excess_of(now, preempted_at));
}

static __always_inline void pet_pay_wait(struct pet_books *books, __u64 now, __u64 weight)
{
    books->off_cpu_paid += weight;
    if (books->preempted_at) {
        books->preempted_at = now;
        books->unseen_preemption = 0;
    }
}

/* A wait that a round saw gets what the rounds that passed over it would have paid, one by one. */
static __always_inline void pet_end_wait(struct pet_books *books, bool was_seen, __u64 now)
{
    if (was_seen) {
        __u64 until = books->preempted_at ? now : sampling.previous_round;
        __u64 weight = pet_owed_to_wait(books, until);
        pet_pay_wait(books, until, weight);
        books->unreported += weight;
    } else if (books->preempted_at) {
        books->unseen_preemption =
            smaller_of(books->unseen_preemption + excess_of(now, books->preempted_at),
                       PET_UNSEEN_PREEMPTION_MAX * sampling.pet_period);
    }
    books->preempted_at = 0;
}

/* What is left when a thread or the session ends. The timer's luck is not time off the CPU. */
static __always_inline __u64 pet_last_debt(const struct pet_books *books, struct task_struct *task,
                                           __u64 now)
{
    __u64 run_time = task->se.sum_exec_runtime - books->run_time_at_opening;
    return smaller_of(pet_debt(books, now),
                      excess_of(now, books->opened_at + run_time + books->off_cpu_paid));
}
