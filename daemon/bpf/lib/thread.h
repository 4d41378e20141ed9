/* What the samplers read from a task, and what they remember about it. */
#pragma once

#include "daemon/bpf/lib/ring.h"
#include "daemon/ipc/sampling.h"

struct sampling_settings sampling;

/* A thread's weights must add up to its lifetime, so PET keeps this: what the timer and the rounds
 * have not yet paid out is owed to the next place where the thread is found waiting. */
struct pet_weights {
    __u64 opened_at; /* 0 until PET first sees the thread */
    __u64 run_time_at_opening;
    __u64 on_cpu_paid;
    __u64 off_cpu_paid;
    __u64 preempted_at;      /* 0 if it left its CPU to wait for something else */
    __u64 unseen_preemption; /* set aside for the next round that finds it preempted */
    __u64 unreported;        /* paid, but not yet sent to the worker */
    __u64 switches_when_seen;
    __u64 hit_at;
    __u64 switches_when_hit;
    bool listed;  /* for the next round */
    bool waiting; /* the worker holds a wait that is not over */
    bool walked;
    bool closed;
};

struct sampled_thread {
    __u64 woken_at;
    __u64 left_at;        /* 0 while it is on a CPU, or if it left before the session began */
    __u64 sampled_period; /* lightweight PET's number for the period of its last sample */
    __u64 unsampled_wait; /* lightweight PET's time off the CPU since then */
    struct raw_user at_switch_out;
    bool blocked;
    struct pet_weights pet;
    __u64 counter_totals[COUNTER_SLOTS]; /* up to when it last left a CPU */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct sampled_thread);
} sampled_threads SEC(".maps");

static __always_inline struct sampled_thread *sampled_thread_find(struct task_struct *task)
{
    return bpf_task_storage_get(&sampled_threads, task, NULL, 0);
}

static __always_inline struct sampled_thread *sampled_thread_add(struct task_struct *task)
{
    struct sampled_thread *thread =
        bpf_task_storage_get(&sampled_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!thread)
        count_loss(LOSS_THREAD_STATE);
    return thread;
}

/* The member is an int in some kernels and a byte in others; its first byte tells in both. */
static __always_inline bool task_is_on_cpu(struct task_struct *task)
{
    __u64 offset = bpf_core_field_offset(struct task_struct, on_cpu);
    /* Folded into the load, the offset would have libbpf check the member's size. */
    barrier_var(offset);
    return *((volatile __u8 *)task + offset);
}

static __always_inline __u64 task_switches(struct task_struct *task)
{
    return *(volatile unsigned long *)&task->nvcsw + *(volatile unsigned long *)&task->nivcsw;
}

static __always_inline __u64 task_run_delay(struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

static __always_inline __u64 smaller_of(__u64 left, __u64 right)
{
    return left < right ? left : right;
}

static __always_inline __u64 larger_of(__u64 left, __u64 right)
{
    return left > right ? left : right;
}

/* How far LEFT exceeds RIGHT, or 0. */
static __always_inline __u64 excess_of(__u64 left, __u64 right)
{
    return left > right ? left - right : 0;
}
