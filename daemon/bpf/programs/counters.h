/* Gives what a CPU has counted to the thread that leaves it. */
#pragma once

#include "daemon/bpf/lib/counters.h"

static long counter_switch_step(__u64 slot, struct counter_pass *pass)
{
    __u32 key = slot;
    __u64 total = 0;
    if (slot >= COUNTER_SLOTS || !(pass->slots >> slot & 1) || !counter_read(slot, &total))
        return 0;
    __u64 *base = bpf_map_lookup_elem(&counter_bases, &key);
    if (!base)
        return 0;
    if (pass->thread)
        pass->thread->counter_totals[slot] += counter_growth(total, *base);
    *base = total;
    return 0;
}

/* The bases move at every switch, because a thread can join the target while it runs. */
SEC("tp_btf/sched_switch")
int BPF_PROG(counters_switch, bool preempted, struct task_struct *previous)
{
    struct counter_pass pass = {.slots = sampling.perf_slots};
    if (target_mark(previous))
        pass.thread = sampled_thread_add(previous);
    bpf_loop(COUNTER_SLOTS, counter_switch_step, &pass, 0);
    return 0;
}
