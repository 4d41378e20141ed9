/* PET, "profile every thread". The CPU timer samples the threads that run, and rounds of a task
 * iterator read the others where they wait. A hook at each switch lists the threads that have run,
 * so that most rounds need visit no others.
 */
#pragma once

#include "daemon/bpf/lib/action.h"
#include "daemon/bpf/lib/pet_weights.h"

/* However rarely a waiting thread is walked, the worker hears of its weight this often. */
#define PET_UNREPORTED_MAX 1000000000ULL

struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(max_entries, PET_LISTED_MAX);
    __type(value, __u32); /* a tid in the daemon's namespace */
} pet_listed SEC(".maps");

static __always_inline void pet_list(struct pet_weights *weights, const struct thread_mark *mark)
{
    __u32 tid = mark->tid;
    if (weights->listed || tid == 0)
        return;
    /* Set first: a round may take the entry, and clear this, at once. */
    weights->listed = true;
    if (bpf_map_push_elem(&pet_listed, &tid, 0) != 0)
        weights->listed = false;
}

SEC("perf_event")
int pet_timer_fire(struct bpf_perf_event_data *context)
{
    /* On Linux 6.1, task storage fails in an interrupt of a round, which would count as a loss. */
    if (bpf_get_current_pid_tgid() == sampling.round_runner)
        return 0;
    struct moment moment;
    if (!moment_begin(&moment, context, TRIGGER_PET))
        return 0;
    struct pet_weights *weights = pet_weights_of(moment.task);
    moment.weight =
        weights ? pet_pay_running(weights, moment.task, moment.time) : sampling.pet_period;
    moment.in_kernel = arch_interrupted_kernel(context);
    action_run(&moment, sampling.pet_action);
    return 0;
}

/* Sends the weight that the worker has not heard of. If the ring is full, it is kept for later. */
static __noinline bool pet_report(struct moment *moment, struct pet_weights *weights,
                                  enum pet_news news)
{
    struct raw_pet_weight *record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
    if (!record) {
        if (news == PET_THREAD_OVER)
            count_loss(LOSS_BUFFER_FULL);
        return false;
    }
    header_fill(&record->header, RAW_PET_WEIGHT, moment->time, moment->task, moment->mark);
    record->weight = __sync_lock_test_and_set(&weights->unreported, 0);
    record->news = news;
    if (news != PET_STILL_WAITING)
        weights->waiting = false;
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
    sample->header.cpu = task->thread_info.cpu;
    sample->flags |= same_wait ? SAMPLE_SAME_WAIT : 0;
    ring_submit(sample);
    return true;
}

/* Returns false if the next round should try again. */
static __always_inline bool pet_visit(struct moment *moment, struct pet_weights *weights,
                                      const struct kernel_action *action)
{
    struct task_struct *task = moment->task;
    __u64 switches = task_switches(task);
    bool has_switched = switches != weights->switches_when_seen;
    if (weights->waiting && has_switched && !pet_report(moment, weights, PET_WAIT_OVER))
        return false;
    weights->switches_when_seen = switches;
    /* A thread still counts as on its CPU for a moment after the switch that listed it. */
    if (task_is_on_cpu(task))
        return !has_switched;

    bool same_wait = weights->waiting;
    __u64 weight = pet_owed_to_wait(weights, moment->time);
    if (same_wait && (sampling.round_kind != ROUND_OF_ALL || ring_is_crowded())) {
        pet_pay_wait(weights, moment->time, weight);
        weights->unreported += weight;
        if (weights->unreported >= PET_UNREPORTED_MAX)
            pet_report(moment, weights, PET_STILL_WAITING);
        return true;
    }
    moment->weight = weight + weights->unreported;
    if (ring_is_crowded() || !pet_walk(moment, action, switches, same_wait))
        return false;
    pet_pay_wait(weights, moment->time, weight);
    weights->unreported = 0;
    weights->waiting = true;
    weights->walked = true;
    return true;
}

static __always_inline struct thread_mark *pet_mark(struct task_struct *task)
{
    if (sampling.round_kind != ROUND_LAST)
        return target_mark(task);
    struct thread_mark *mark = mark_find(task);
    bool is_open = mark && mark->admission == ADMISSION_TARGET && sampled_thread_find(task);
    return is_open && task_is_creators(task) ? mark : NULL;
}

/* Its output is the tids to try again: on Linux 6.1, a sleepable program cannot use the list. */
SEC("iter.s/task")
int pet_round(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    sampling.n_visits++;
    sampling.round_runner = bpf_get_current_pid_tgid();
    struct thread_mark *mark = task && !(task->flags & PF_EXITING) ? pet_mark(task) : NULL;
    struct pet_weights *weights = mark ? pet_weights_of(task) : NULL;
    if (!weights || weights->closed)
        return 0;
    weights->listed = false;
    struct moment moment = {.task = task,
                            .mark = mark,
                            .time = bpf_ktime_get_ns(),
                            .trigger = TRIGGER_PET,
                            .in_kernel = true};
    const struct kernel_action *action = action_find(sampling.pet_action, mark);
    if (!action) {
        weights->off_cpu_paid += pet_debt(weights, moment.time);
        if (weights->waiting)
            pet_report(&moment, weights, PET_WAIT_OVER);
        return 0;
    }
    if (sampling.round_kind != ROUND_LAST) {
        if (!pet_visit(&moment, weights, action) && mark->tid != 0)
            bpf_seq_write(context->meta->seq, &mark->tid, sizeof(mark->tid));
    } else if (weights->walked) {
        weights->unreported += pet_last_debt(weights, task, moment.time);
        pet_report(&moment, weights, PET_THREAD_OVER);
    }
    return 0;
}

static __always_inline void pet_switch_out(struct task_struct *task, bool is_runnable)
{
    struct thread_mark *mark = target_mark(task);
    struct pet_weights *weights = mark ? pet_weights_of(task) : NULL;
    if (!weights || weights->closed)
        return;
    weights->preempted_at = is_runnable ? bpf_ktime_get_ns() : 0;
    pet_list(weights, mark);
}

static __always_inline void pet_switch_in(struct task_struct *task)
{
    struct sampled_thread *thread = sampled_thread_find(task);
    struct thread_mark *mark = thread ? target_mark(task) : NULL;
    if (!thread || !mark)
        return;
    struct pet_weights *weights = &thread->pet;
    struct moment moment = {.task = task, .mark = mark, .time = bpf_ktime_get_ns()};
    pet_end_wait(weights, weights->waiting && task_switches(task) == weights->switches_when_seen,
                 moment.time);
    if (weights->waiting)
        pet_report(&moment, weights, PET_WAIT_OVER);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(pet_switch, bool preempted, struct task_struct *previous, struct task_struct *next,
             unsigned int state)
{
    pet_switch_out(previous, preempted || state == 0);
    pet_switch_in(next);
    return 0;
}

/* The rest of the debt goes to the thread's last wait. If no round ever found one, where it waited
 * is unknown, and the sample has no stack. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(pet_exit)
{
    struct moment moment;
    struct pet_weights *weights =
        moment_begin(&moment, ctx, TRIGGER_PET) ? pet_weights_of(moment.task) : NULL;
    if (!weights)
        return 0;
    weights->closed = true;
    const struct kernel_action *action = action_find(sampling.pet_action, moment.mark);
    moment.weight = action ? pet_last_debt(weights, moment.task, moment.time) : 0;
    if (weights->walked) {
        weights->unreported += moment.weight;
        pet_report(&moment, weights, PET_THREAD_OVER);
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
