/* Remembers starts, so that an end has a duration and conditions can read its start's arguments.
 * Each thread has a stack of them, and so has each CPU, for what runs in interrupts. */
#pragma once

#include "daemon/bpf/lib/event/event.h"

/* A deeper start overwrites the oldest. */
#define INTERVALS_MAX 64
#define INTERVAL_CLOSED DEBUGID_FUNCTION_MASK

struct interval {
    __u32 event; /* INTERVAL_CLOSED once it has ended below one that has not */
    __u32 key;
    __u64 time;
    __u64 arguments[EVENT_ARGUMENTS];
};

struct intervals {
    __u32 depth;
    struct interval stack[INTERVALS_MAX];
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct intervals);
} thread_intervals SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct intervals);
} cpu_intervals SEC(".maps");

static __always_inline struct intervals *intervals_of_thread(void)
{
    struct intervals *intervals = bpf_task_storage_get(
        &thread_intervals, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!intervals)
        count_loss(LOSS_THREAD_STATE);
    return intervals;
}

static __always_inline struct intervals *intervals_of_cpu(void)
{
    __u32 only = 0;
    return bpf_map_lookup_elem(&cpu_intervals, &only);
}

struct interval_search {
    struct intervals *intervals;
    struct event_facts *facts;
    __u64 time;
    __u32 key;
};

static long close_if_matching(__u32 from_top, struct interval_search *search)
{
    struct intervals *intervals = search->intervals;
    struct event_facts *facts = search->facts;
    if (from_top >= intervals->depth)
        return 1;
    struct interval *open = &intervals->stack[(intervals->depth - 1 - from_top) % INTERVALS_MAX];
    if (open->event != (facts->debugid & DEBUGID_EVENT_MASK) || open->key != search->key)
        return 0;
    __builtin_memcpy(facts->fields, open->arguments, sizeof(open->arguments));
    facts->fields[FIELD_DURATION] = search->time - open->time;
    facts->flags |= EVENT_HAS_START;
    /* Either way, no later search may find it when the stack has wrapped. */
    open->event = from_top == 0 ? EVENT_START : INTERVAL_CLOSED;
    intervals->depth -= from_top == 0;
    return 1;
}

static long pop_if_closed(__u32 turn, struct interval_search *search)
{
    struct intervals *intervals = search->intervals;
    struct interval *top = &intervals->stack[(intervals->depth - 1) % INTERVALS_MAX];
    if (intervals->depth == 0 || top->event != INTERVAL_CLOSED)
        return 1;
    top->event = EVENT_START;
    intervals->depth--;
    return 0;
}

/* Opens an interval for a start, and closes the latest with the same event and KEY for an end. */
__noinline int interval_track(struct intervals *intervals, struct event_facts *facts, __u64 time,
                              __u32 key)
{
    if (!intervals || !facts)
        return 0;
    if (event_is_end(facts)) {
        struct interval_search search = {intervals, facts, time, key};
        bpf_loop(INTERVALS_MAX, close_if_matching, &search, 0);
        bpf_loop(INTERVALS_MAX, pop_if_closed, &search, 0);
        return 0;
    }
    /* The place is taken before it is written, since an interrupt may push in between. */
    __u32 place = (*(volatile __u32 *)&intervals->depth)++;
    asm volatile("" ::: "memory");
    struct interval *open = &intervals->stack[place % INTERVALS_MAX];
    open->event = facts->debugid & DEBUGID_EVENT_MASK;
    open->key = key;
    open->time = time;
    __builtin_memcpy(open->arguments, facts->fields, sizeof(open->arguments));
    return 0;
}

static __always_inline void event_track(struct event *event, struct intervals *intervals, __u32 key)
{
    if (intervals)
        interval_track(intervals, &event->facts, event->time, key);
}
