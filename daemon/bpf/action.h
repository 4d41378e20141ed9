/* Runs an action on the current thread, in the context of its trigger. */
#pragma once

#include "daemon/bpf/pend.h"

#define KERNEL_STACK_BYTES (KERNEL_DEPTH_MAX * sizeof(__u64))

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
    bool in_kernel;
    bool prefers_pend; /* what `"defer": "auto"` does */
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

/* Captures or pends the user SAMPLERS, and says in USER which. False if the ring was full. */
static __always_inline bool moment_take_user(struct moment *moment, __u32 samplers, bool may_pend,
                                             struct raw_user *user)
{
    *user = (struct raw_user){.mode = RAW_USER_UNWANTED};
    if (!samplers)
        return true;
    user->no_user = user_side_absence(moment->task);
    if (user->no_user != NO_USER_NONE) {
        user->mode = RAW_USER_ABSENT;
        return true;
    }
    if (may_pend && moment->in_kernel && pend_is_possible(moment->task, moment->mark)) {
        pend_add(user, moment->task, moment->mark, samplers);
        return true;
    }
    user->mode = RAW_USER_CAPTURED;
    if (!(samplers & ~moment->captured))
        return true;
    /* Segments are matched to their capture by time, so a second capture needs its own. */
    moment->time += moment->captured != 0;
    if (!capture_current(moment->time, 0, samplers))
        return false;
    moment->captured = samplers;
    return true;
}

static __always_inline struct raw_sample *sample_reserve(struct moment *moment, bool with_kstack)
{
    struct raw_sample *sample = NULL;
    long size = 0;
    if (with_kstack) {
        sample = bpf_ringbuf_reserve(&ring, sizeof(*sample) + KERNEL_STACK_BYTES, 0);
        if (sample)
            size = bpf_get_stack(moment->context, sample + 1, KERNEL_STACK_BYTES, 0);
    } else {
        sample = bpf_ringbuf_reserve(&ring, sizeof(*sample), 0);
    }
    if (!sample)
        return NULL;
    sample->state_offset = 0;
    sample->kernel_offset = with_kstack ? sizeof(*sample) : 0;
    sample->n_kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
    return sample;
}

static __noinline int action_run(struct moment *moment, __u64 id)
{
    if (id > ACTIONS_MAX)
        return 0;
    const struct kernel_action *action = &settings.actions[id];
    if (!action->exists ||
        (action->visible_pid && action->visible_pid != moment->mark->visible_pid))
        return 0;

    __u32 samplers = action->samplers;
    bool may_pend =
        action->defer == DEFER_ALWAYS || (action->defer == DEFER_AUTO && moment->prefers_pend);
    struct raw_user user;
    struct raw_sample *sample = NULL;
    if (moment_take_user(moment, samplers & SAMPLERS_USER, may_pend, &user))
        sample =
            sample_reserve(moment, moment->in_kernel && (samplers & SAMPLER_BIT(SAMPLER_KSTACK)));
    if (!sample) {
        count_loss(LOSS_BUFFER_FULL);
        return 0;
    }
    header_fill(&sample->header, RAW_SAMPLE, moment->time, moment->task, moment->mark);
    sample->user = user;
    sample->weight = moment->weight;
    sample->samplers = samplers;
    sample->userdata = action->userdata;
    sample->debugid = moment->debugid;
    sample->action = id;
    sample->trigger = moment->trigger;
    sample->user_depth = action->user_depth;
    sample->kernel_depth = action->kernel_depth;
    ring_submit(sample);
    return 0;
}
