/* Running totals of perf events. The events count on each CPU, so descriptors do not grow with
 * threads; at each switch, what a CPU has counted since the last one goes to the outgoing thread.
 */
#pragma once

#include "daemon/bpf/lib/target.h"
#include "daemon/bpf/lib/thread.h"

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(max_entries, COUNTER_CPUS_MAX *COUNTER_SLOTS);
    __type(key, __u32);
    __type(value, __u32);
} counter_events SEC(".maps");

/* Each CPU's totals when its current thread came in. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, COUNTER_SLOTS);
    __type(key, __u32);
    __type(value, __u64);
} counter_bases SEC(".maps");

struct counter_pass {
    struct counter_values *values;
    struct sampled_thread *thread;
    __u32 slots;
    __u32 per_cpu_slots;
};

static __always_inline bool counter_read(__u32 slot, __u64 *total)
{
    if (!can_read_counters)
        return false;
    /* Linux 6.12.122 has this helper but not its successor, bpf_perf_event_read_value(). */
    *total =
        bpf_perf_event_read(&counter_events, bpf_get_smp_processor_id() * COUNTER_SLOTS + slot);
    return (__s64)*total >= 0;
}

/* A CPU that comes back online counts from 0 again. */
static __always_inline __u64 counter_growth(__u64 total, __u64 base)
{
    return total >= base ? total - base : total;
}

static long counter_take_step(__u64 slot, struct counter_pass *pass)
{
    __u32 key = slot;
    __u64 total = 0;
    if (slot >= COUNTER_SLOTS || !(pass->slots >> slot & 1) || !counter_read(slot, &total))
        return 0;
    __u64 *base = bpf_map_lookup_elem(&counter_bases, &key);
    if (!base)
        return 0;
    if (!(pass->per_cpu_slots >> slot & 1))
        total = counter_growth(total, *base) + pass->values->totals[slot];
    pass->values->totals[slot] = total;
    pass->values->valid |= 1U << slot;
    return 0;
}

/* Brings VALUES, the current thread's totals as it came in, up to now. Global, so it is verified
 * once. */
__noinline int counters_take_current(struct counter_values *values, __u32 slots,
                                     __u32 per_cpu_slots)
{
    struct counter_pass pass = {.values = values, .slots = slots, .per_cpu_slots = per_cpu_slots};
    if (values)
        bpf_loop(COUNTER_SLOTS, counter_take_step, &pass, 0);
    return 0;
}

static __always_inline void counters_take(struct counter_values *values,
                                          const struct sampled_thread *thread, __u64 action,
                                          const bool is_current)
{
    barrier_var(action);
    if (action > ACTIONS_MAX)
        return;
    const struct action_counters *wanted = &sampling.counters[action];
    __u32 per_cpu_slots = wanted->per_cpu * wanted->slots;
    __u32 slots = (wanted->slots | ((1U << COUNTER_SLOT_FIRST_FREE) - 1)) & sampling.perf_slots;
    /* A failed read leaves zeros, which is right for a thread that has yet to leave a CPU. */
    bpf_probe_read_kernel(values->totals, sizeof(values->totals),
                          thread ? thread->counter_totals : NULL);
    values->named = wanted->slots;
    values->valid = is_current ? 0 : slots & ~per_cpu_slots;
    if (is_current)
        counters_take_current(values, slots, per_cpu_slots);
}
