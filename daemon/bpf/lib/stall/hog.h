/* Finds the thread that held a CPU longest while another waited for it. The one that ran last is
 * often a bystander, so each CPU remembers its recent turns. */
#pragma once

#include "daemon/bpf/lib/stall/party.h"

#define TURNS_KEPT 32

struct turn {
    __u64 start;
    __u64 end;
    __u32 task;
    struct raw_party party;
};

struct cpu_turns {
    __u64 since;   /* when the running thread was switched in */
    __u64 running; /* the address of its task_struct; 0 while the CPU is idle */
    __u32 running_task;
    __u32 n_turns;
    struct turn turns[TURNS_KEPT];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct cpu_turns);
} stall_turns SEC(".maps");

/* Notes a switch on this CPU. Turns under SHORTEST are not kept, so that they cannot crowd out
 * those that matter. */
static __always_inline void turns_switch(struct task_struct *previous, struct task_struct *next,
                                         __u64 now, __u64 shortest)
{
    struct cpu_turns *cpu = bpf_map_lookup_elem(&stall_turns, &(__u32){0});
    if (!cpu)
        return;
    if (previous->pid != 0 && now - cpu->since >= shortest) {
        struct turn *turn = &cpu->turns[cpu->n_turns++ % TURNS_KEPT];
        turn->start = cpu->since;
        turn->end = now;
        turn->task = previous->pid;
        party_describe_current(&turn->party);
    }
    cpu->since = now;
    cpu->running = next->pid != 0 ? (__u64)next : 0;
    cpu->running_task = next->pid;
}

static __always_inline __u64 overlap(__u64 start, __u64 end, __u64 since)
{
    start = start > since ? start : since;
    return end > start ? end - start : 0;
}

struct hog_search {
    __u64 since;
    __u64 now;
    __u64 sum;
    __u64 longest;
    __u32 cpu;
    __u32 task;
    __u32 found; /* an index of a turn, or TURNS_KEPT for the running thread */
};

static __always_inline struct cpu_turns *turns_of(__u32 cpu)
{
    return bpf_map_lookup_percpu_elem(&stall_turns, &(__u32){0}, cpu);
}

static long add_turn(__u32 index, struct hog_search *search)
{
    const struct cpu_turns *cpu = turns_of(search->cpu);
    if (!cpu)
        return 1;
    const struct turn *turn = &cpu->turns[index % TURNS_KEPT];
    if (turn->task == search->task)
        search->sum += overlap(turn->start, turn->end, search->since);
    return 0;
}

static long weigh_candidate(__u32 index, struct hog_search *search)
{
    const struct cpu_turns *cpu = turns_of(search->cpu);
    if (!cpu)
        return 1;
    const struct turn *turn = &cpu->turns[index % TURNS_KEPT];
    search->task = index == TURNS_KEPT ? cpu->running_task : turn->task;
    if (search->task == 0 || (index != TURNS_KEPT && turn->end <= search->since))
        return 0;
    search->sum =
        search->task == cpu->running_task ? overlap(cpu->since, search->now, search->since) : 0;
    bpf_loop(TURNS_KEPT, add_turn, search, 0);
    if (search->sum > search->longest) {
        search->longest = search->sum;
        search->found = index;
    }
    return 0;
}

/* Makes the thread that held CPU NUMBER longest between SINCE and NOW the hog of STALL, unless that
 * has a greater one. Global, so it is verified once. */
__noinline int hog_find(struct raw_stall *stall, __u32 number, __u64 since, __u64 now)
{
    const struct cpu_turns *cpu = turns_of(number);
    if (!stall || !cpu)
        return 0;
    struct hog_search search = {.since = since, .now = now, .cpu = number};
    bpf_loop(TURNS_KEPT + 1, weigh_candidate, &search, 0);
    if (search.longest <= stall->hog_held)
        return 0;
    __u32 found = search.found;
    __u64 running = cpu->running;
    if (found < TURNS_KEPT)
        stall->hog = cpu->turns[found].party;
    else if (running)
        party_describe(&stall->hog, running);
    else
        return 0;
    stall->hog_held = search.longest;
    return 0;
}
