/* Runs an action on the current thread, in the context of its trigger. */
#pragma once

#include "daemon/bpf/lib/pend.h"
#include "daemon/bpf/lib/state.h"

#define KERNEL_STACK_BYTES (KERNEL_DEPTH_MAX * sizeof(__u64))

/* When each CPU last took a sample. It is kept only for lazy CPU sampling. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} cpu_sampled_at SEC(".maps");

/* One firing of a trigger. The actions that run on the same moment share a capture. */
struct moment {
    void *context;
    struct task_struct *task;
    struct thread_mark *mark;
    __u64 time;
    __u64 weight;
    __u32 debugid;
    __u32 captured; /* the user samplers that were already taken at this moment */
    __u8 trigger;
    __u8 weighs; /* the field of its event that is the weight, plus one; or 0 */
    bool in_kernel;
    bool prefers_pend; /* what `"defer": "auto"` does */
    bool returning;    /* the trigger is the syscall's exit hook, and calls pend_resolve() next */
};

/* Returns whether the current thread is a target. */
static __always_inline bool moment_begin(struct moment *moment, void *context, enum trigger trigger)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread_mark *mark = target_mark(task);
    if (!mark)
        return false;
    *moment = (struct moment){.context = context,
                              .task = task,
                              .mark = mark,
                              .time = bpf_ktime_get_ns(),
                              .weight = 1,
                              .trigger = trigger,
                              .in_kernel = true};
    return true;
}

/* Says in USER where the current thread's user SAMPLERS will be found, and pends them if it may.
 * Global, so that the verifier does not walk the rest of an action once for each answer. */
__noinline int user_side_plan(struct raw_user *user, struct thread_mark *mark, __u32 samplers,
                              bool may_pend, bool returning)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!user || !mark)
        return 0;
    *user = (struct raw_user){.mode = RAW_USER_UNWANTED};
    if (!samplers)
        return 0;
    user->no_user = user_side_absence(task);
    if (user->no_user != NO_USER_NONE)
        user->mode = RAW_USER_ABSENT;
    else if (may_pend && (returning || pend_is_possible(task, mark)))
        pend_add(user, task, mark, samplers);
    else
        user->mode = RAW_USER_CAPTURED;
    return 0;
}

/* Captures or pends the user SAMPLERS, and says in USER which. False if the ring was full. */
static __always_inline bool moment_take_user(struct moment *moment, __u32 samplers, bool may_pend,
                                             struct raw_user *user)
{
    user_side_plan(user, moment->mark, samplers, may_pend & moment->in_kernel, moment->returning);
    if (user->mode != RAW_USER_CAPTURED || !(samplers & ~moment->captured))
        return true;
    /* Segments are matched to their capture by time, so a second capture needs its own. */
    moment->time += moment->captured != 0;
    if (!capture_current(moment->mark, moment->time, 0, samplers))
        return false;
    moment->captured = samplers;
    return true;
}

/* Action ID, if it exists and its filter lets the thread through. */
static __always_inline const struct kernel_action *action_find(__u64 id,
                                                               const struct thread_mark *mark)
{
    barrier_var(id);
    if (id > ACTIONS_MAX)
        return NULL;
    const struct kernel_action *action = &settings.actions[id];
    if (!action->exists || (action->visible_pid && action->visible_pid != mark->visible_pid))
        return NULL;
    return action;
}

static __always_inline void sample_take_kstack(struct raw_sample *sample, struct moment *moment,
                                               const __u16 offset, const bool is_current)
{
    void *frames = (char *)sample + offset;
    long size = is_current ? bpf_get_stack(moment->context, frames, KERNEL_STACK_BYTES, 0)
                           : bpf_get_task_stack(moment->task, frames, KERNEL_STACK_BYTES, 0);
    sample->kernel_offset = offset;
    sample->n_kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
}

static __always_inline struct raw_sample *sample_reserve(const __u64 size)
{
    struct raw_sample *sample = bpf_ringbuf_reserve(&ring, size, 0);
    if (sample) {
        sample->state_offset = 0;
        sample->kernel_offset = 0;
        sample->n_kernel_frames = 0;
    }
    return sample;
}

/* Reserves a sample in one of three sizes, and takes the samplers that read kernel memory. */
static __always_inline struct raw_sample *sample_take_kernel(struct moment *moment, __u64 id,
                                                             __u32 samplers, const bool is_current)
{
    const __u16 after_state = sizeof(struct raw_sample) + sizeof(struct raw_state);
    bool with_kstack = moment->in_kernel && (samplers & SAMPLER_BIT(SAMPLER_KSTACK));
    struct raw_sample *sample = NULL;
    if (samplers & SAMPLERS_STATE) {
        sample = sample_reserve(after_state + KERNEL_STACK_BYTES);
        if (!sample)
            return NULL;
        sample->state_offset = sizeof(*sample);
        if (is_current)
            state_take_current((struct raw_state *)(sample + 1), id, samplers);
        else
            state_take((struct raw_state *)(sample + 1), moment->task, id, samplers, false);
        if (with_kstack)
            sample_take_kstack(sample, moment, after_state, is_current);
    } else if (with_kstack) {
        sample = sample_reserve(sizeof(*sample) + KERNEL_STACK_BYTES);
        if (sample)
            sample_take_kstack(sample, moment, sizeof(*sample), is_current);
    } else {
        sample = sample_reserve(sizeof(*sample));
    }
    return sample;
}

/* Returns the whole sample for the caller to submit or discard, or null if the ring is full. The
 * moment's thread is the current one, or one that is on no CPU. */
static __always_inline struct raw_sample *sample_take(struct moment *moment, __u64 id,
                                                      const struct kernel_action *action,
                                                      __u32 samplers, const struct raw_user *user,
                                                      const bool is_current)
{
    struct raw_sample *sample = sample_take_kernel(moment, id, samplers, is_current);
    if (!sample)
        return NULL;
    header_fill(&sample->header, RAW_SAMPLE, moment->time, moment->task, moment->mark);
    sample->user = *user;
    sample->weight = moment->weight;
    sample->weighs = moment->weighs;
    sample->samplers = samplers;
    sample->userdata = action->userdata;
    sample->debugid = moment->debugid;
    sample->action = id;
    sample->trigger = moment->trigger;
    sample->user_depth = action->user_depth;
    sample->kernel_depth = action->kernel_depth;
    sample->flags = is_current ? 0 : SAMPLE_OFF_CPU;
    return sample;
}

static __always_inline __u64 *this_cpu_sampled_at(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&cpu_sampled_at, &zero);
}

static __noinline int action_run(struct moment *moment, __u64 id)
{
    const struct kernel_action *action = action_find(id, moment->mark);
    if (!action)
        return 0;

    /* The capturer may edit the action at any time. */
    __u32 samplers = *(volatile const __u32 *)&action->samplers;
    bool may_pend =
        action->defer == DEFER_ALWAYS || (action->defer == DEFER_AUTO && moment->prefers_pend);
    struct raw_user user = {0};
    struct raw_sample *sample = NULL;
    if (moment_take_user(moment, samplers & SAMPLERS_USER, may_pend, &user))
        sample = sample_take(moment, id, action, samplers, &user, true);
    if (!sample) {
        count_loss(LOSS_BUFFER_FULL);
        return 0;
    }
    ring_submit(sample);
    __u64 *sampled_at = sampling.lazy_cpu.action ? this_cpu_sampled_at() : NULL;
    if (sampled_at)
        *sampled_at = moment->time;
    return 0;
}
