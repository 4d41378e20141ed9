/* The triggers that ride on the scheduler and on interrupts that happen anyway: lightweight PET,
 * lazy wait and lazy CPU. */
#pragma once

#include "daemon/bpf/lib/action.h"

static __always_inline void note_wake_up(struct task_struct *task)
{
    struct sampled_thread *thread = target_mark(task) ? sampled_thread_add(task) : NULL;
    if (thread)
        thread->woken_at = bpf_ktime_get_ns();
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(sampling_wakeup, struct task_struct *task)
{
    note_wake_up(task);
    return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(sampling_wakeup_new, struct task_struct *task)
{
    note_wake_up(task);
    return 0;
}

static __always_inline __u64 lightweight_action(void)
{
    return sampling.lightweight ? sampling.pet_action : 0;
}

SEC("perf_event")
int lightweight_timer_fire(struct bpf_perf_event_data *context)
{
    struct moment moment;
    if (!moment_begin(&moment, context, TRIGGER_PET))
        return 0;
    struct sampled_thread *thread = sampled_thread_add(moment.task);
    if (thread)
        thread->sampled_period = moment.time / sampling.lightweight_period;
    moment.weight = sampling.pet_period;
    moment.in_kernel = arch_interrupted_kernel(context);
    action_run(&moment, sampling.pet_action);
    return 0;
}

/* The user samplers that action ID could not get from the return hook after this wait. */
static __always_inline __u32 samplers_needed_now(__u64 id, struct task_struct *task,
                                                 const struct thread_mark *mark)
{
    const struct kernel_action *action = action_find(id, mark);
    if (!action || (action->defer != DEFER_NEVER && pend_is_possible(task, mark)))
        return 0;
    return action->samplers & SAMPLERS_USER;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(lazy_switch_out, bool preempted, struct task_struct *task, struct task_struct *next,
             unsigned int state)
{
    struct thread_mark *mark = target_mark(task);
    struct sampled_thread *thread = mark ? sampled_thread_add(task) : NULL;
    if (!thread)
        return 0;
    thread->left_at = bpf_ktime_get_ns();
    thread->blocked = !preempted && state != 0;
    thread->at_switch_out.mode = RAW_USER_UNWANTED;
    __u32 samplers = samplers_needed_now(lightweight_action(), task, mark);
    if (thread->blocked)
        samplers |= samplers_needed_now(sampling.lazy_wait.action, task, mark);
    if (samplers)
        pend_at_switch_out(&thread->at_switch_out, task, samplers);
    return 0;
}

/* Samples a thread that is about to run. Its memory is not yet the current one. */
static __noinline int sample_incoming(struct moment *moment, const struct raw_user *at_switch_out,
                                      __u64 id)
{
    const struct kernel_action *action = action_find(id, moment->mark);
    if (!action)
        return 0;
    __u32 samplers = *(volatile const __u32 *)&action->samplers;
    struct raw_user user = *at_switch_out;
    if (!(samplers & SAMPLERS_USER)) {
        user = (struct raw_user){.mode = RAW_USER_UNWANTED};
    } else if (user.mode == RAW_USER_UNWANTED) {
        /* If it cannot pend either, it left before the session began, and nothing will match. */
        user = (struct raw_user){.no_user = user_side_absence(moment->task)};
        user.mode = user.no_user == NO_USER_NONE ? RAW_USER_SWITCH_OUT : RAW_USER_ABSENT;
        if (user.no_user == NO_USER_NONE && pend_is_possible(moment->task, moment->mark))
            pend_add(&user, moment->task, moment->mark, samplers & SAMPLERS_USER);
    }
    struct raw_sample *sample = sample_take(moment, id, action, samplers, &user, false);
    if (sample)
        ring_submit(sample);
    else
        count_loss(LOSS_BUFFER_FULL);
    return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(lazy_switch_in, bool preempted, struct task_struct *previous, struct task_struct *task)
{
    struct thread_mark *mark = target_mark(task);
    struct sampled_thread *thread = mark ? sampled_thread_add(task) : NULL;
    if (!thread)
        return 0;
    struct moment moment = {
        .task = task, .mark = mark, .time = bpf_ktime_get_ns(), .in_kernel = true};
    __u64 left_at = thread->left_at ?: larger_of(sampling.start, task->start_time);
    thread->left_at = 0;

    /* A thread that was only preempted has had no wake-up since it left. */
    moment.weight = excess_of(thread->woken_at, left_at);
    moment.trigger = TRIGGER_WAIT;
    if (moment.weight > sampling.lazy_wait.threshold)
        sample_incoming(&moment, &thread->at_switch_out, sampling.lazy_wait.action);
    if (!sampling.lightweight)
        return 0;

    __u64 period = moment.time / sampling.lightweight_period;
    thread->unsampled_wait += excess_of(moment.time, left_at);
    if (thread->sampled_period == period)
        return 0;
    moment.weight = thread->unsampled_wait;
    moment.trigger = TRIGGER_PET;
    thread->sampled_period = period;
    thread->unsampled_wait = 0;
    sample_incoming(&moment, &thread->at_switch_out, sampling.pet_action);
    return 0;
}

/* Any thread, even the idle one, uses up a CPU's turn. So the target is sampled in proportion to
 * its share, and never given the whole of a long time in which others ran. */
static __always_inline void lazy_cpu_check(void *context)
{
    __u64 *sampled_at = this_cpu_sampled_at();
    if (!sampled_at)
        return;
    __u64 now = bpf_ktime_get_ns();
    __u64 elapsed = excess_of(now, larger_of(*sampled_at, sampling.start));
    if (elapsed < sampling.lazy_cpu.threshold)
        return;
    *sampled_at = now;
    struct moment moment;
    if (!moment_begin(&moment, context, TRIGGER_CPU))
        return;
    moment.time = now;
    moment.weight = elapsed;
    moment.in_kernel = user_side_absence(moment.task) != NO_USER_NONE ||
                       arch_in_syscall(arch_user_registers(moment.task));
    action_run(&moment, sampling.lazy_cpu.action);
}

SEC("tp_btf/local_timer_entry")
int BPF_PROG(lazy_cpu_tick)
{
    lazy_cpu_check(ctx);
    return 0;
}

SEC("tp_btf/irq_handler_entry")
int BPF_PROG(lazy_cpu_interrupt)
{
    lazy_cpu_check(ctx);
    return 0;
}

/* The idle thread is always runnable, so a CPU that rested without a tick loses its turn here. */
SEC("tp_btf/sched_switch")
int BPF_PROG(lazy_cpu_switch, bool preempted, struct task_struct *task, struct task_struct *next,
             unsigned int state)
{
    if (preempted || state == 0)
        lazy_cpu_check(ctx);
    return 0;
}
