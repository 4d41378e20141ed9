/* PET's arithmetic: how much of a thread's lifetime each sighting of it is worth. */
#pragma once

#include "daemon/bpf/lib/thread.h"

/* In periods. Preemption that no round catches for this long counts with the thread's waits. */
#define PET_UNSEEN_PREEMPTION_MAX 16

static __always_inline struct pet_weights *pet_weights_of(struct task_struct *task)
{
    struct sampled_thread *thread = sampled_thread_add(task);
    if (!thread)
        return NULL;
    struct pet_weights *weights = &thread->pet;
    if (weights->opened_at)
        return weights;
    weights->opened_at = task->start_time;
    /* An older thread would have been seen by now, so it has only just joined the target. */
    if (task->start_time < sampling.previous_full_round) {
        weights->opened_at = sampling.previous_round;
        weights->run_time_at_opening = task->se.sum_exec_runtime;
    }
    return weights;
}

static __always_inline __u64 pet_debt(const struct pet_weights *weights, __u64 now)
{
    return excess_of(now, weights->opened_at + weights->on_cpu_paid + weights->off_cpu_paid);
}

/* A timer that fires late skips periods. They are this thread's if it ran all through them. */
static __always_inline __u64 pet_pay_running(struct pet_weights *weights, struct task_struct *task,
                                             __u64 now)
{
    __u64 period = sampling.pet_period;
    __u64 switches = task_switches(task);
    __u64 weight = period;
    if (weights->hit_at && switches == weights->switches_when_hit)
        weight = larger_of(smaller_of(now - weights->hit_at + period / 2, pet_debt(weights, now)) /
                               period * period,
                           period);
    weights->hit_at = now;
    weights->switches_when_hit = switches;
    weights->on_cpu_paid += weight;
    return weight;
}

/* Preempted time and blocked time are owed separately, so neither moves onto the other's stack,
 * even though a round is more likely to run at some moments of a busy machine than at others. */
static __always_inline __u64 pet_owed_to_wait(const struct pet_weights *weights, __u64 now)
{
    __u64 debt = pet_debt(weights, now);
    __u64 preempted_at = weights->preempted_at;
    if (!preempted_at)
        return excess_of(debt, weights->unseen_preemption);
    return smaller_of(debt, weights->unseen_preemption + excess_of(now, preempted_at));
}

static __always_inline void pet_pay_wait(struct pet_weights *weights, __u64 now, __u64 weight)
{
    weights->off_cpu_paid += weight;
    if (weights->preempted_at) {
        weights->preempted_at = now;
        weights->unseen_preemption = 0;
    }
}

/* A wait that a round saw gets what the rounds that passed over it would have paid, one by one. */
static __always_inline void pet_end_wait(struct pet_weights *weights, bool was_seen, __u64 now)
{
    if (was_seen) {
        __u64 until = weights->preempted_at ? now : sampling.previous_round;
        __u64 weight = pet_owed_to_wait(weights, until);
        pet_pay_wait(weights, until, weight);
        weights->unreported += weight;
    } else if (weights->preempted_at) {
        weights->unseen_preemption =
            smaller_of(weights->unseen_preemption + excess_of(now, weights->preempted_at),
                       PET_UNSEEN_PREEMPTION_MAX * sampling.pet_period);
    }
    weights->preempted_at = 0;
}

/* What is left when a thread or the session ends. The timer's luck is not time off the CPU. */
static __always_inline __u64 pet_last_debt(const struct pet_weights *weights,
                                           struct task_struct *task, __u64 now)
{
    __u64 run_time = task->se.sum_exec_runtime - weights->run_time_at_opening;
    return smaller_of(pet_debt(weights, now),
                      excess_of(now, weights->opened_at + run_time + weights->off_cpu_paid));
}
