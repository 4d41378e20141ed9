/* Uprobes, USDT probes, tracepoints, counters and breakpoints. Each attachment's cookie is the
 * number of its struct probe_site. */
#pragma once

#include "daemon/bpf/lib/event/call.h"

/* The kernel's mark for a perf event that it has stopped for firing too often. */
#define INTERRUPTS_THROTTLED (~0ULL)

static __always_inline struct probe_site *site_of(__u64 cookie)
{
    return &event_settings.sites[cookie % PROBE_SITES_MAX];
}

static __always_inline __u64 context_word(__u64 address)
{
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
    return word;
}

/* CONTEXT is the address of the saved registers, or of a tracepoint's record. */
__noinline __u64 probe_read_argument(const struct probe_argument *argument, __u64 context)
{
    if (!argument || argument->source == ARGUMENT_NONE)
        return 0;
    __u64 size = ((argument->size - 1) & (sizeof(__u64) - 1)) + 1;
    __u64 value = argument->displacement;
    if (argument->source == ARGUMENT_CONTEXT)
        value = context_word(context + argument->base);
    if (argument->source == ARGUMENT_MEMORY) {
        __u64 address = value + context_word(context + argument->base) +
                        context_word(context + argument->index) * argument->scale;
        bpf_probe_read_user(&value, size, (const void *)address);
    }
    __u32 unused_bits = 64 - 8 * size;
    value <<= unused_bits;
    return argument->is_signed ? (__u64)((__s64)value >> unused_bits) : value >> unused_bits;
}

static __always_inline void read_arguments(struct event *event, const struct probe_site *site,
                                           const void *context)
{
    __u64 address = address_of(context);
    event_set_arguments(event, probe_read_argument(&site->arguments[0], address),
                        probe_read_argument(&site->arguments[1], address),
                        probe_read_argument(&site->arguments[2], address),
                        probe_read_argument(&site->arguments[3], address));
}

static __noinline int on_uprobe(struct firing *firing, __u64 *context)
{
    struct probe_site *site = site_of(bpf_get_attach_cookie(context));
    struct event event;
    if (!site->debugid || !event_begin_on_target(&event, site->debugid))
        return 0;
    read_arguments(&event, site, context);
    if (event_is_end(&event.facts))
        event_set_result(&event, event.end_args[0]);
    if (!site->word_size || call_track(site, &event.facts, address_of(context), event.time))
        event_finish(&event, firing, IN_USER_MODE);
    return 0;
}

static __noinline int on_tracepoint(struct firing *firing, __u64 *record)
{
    const struct probe_site *site = site_of(bpf_get_attach_cookie(record));
    struct event event;
    if (event_begin_on_target(&event, site->debugid)) {
        read_arguments(&event, site, record);
        event_finish(&event, firing, IN_KERNEL);
    }
    return 0;
}

static __noinline int on_counter(struct firing *firing, __u64 *words)
{
    struct bpf_perf_event_data *context = (struct bpf_perf_event_data *)words;
    struct perf_event *own = BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, event);
    /* An inherited event has its parent's program, but not its cookie. */
    struct perf_event *opened = BPF_CORE_READ(own, parent) ?: own;
    const struct probe_site *site = site_of(BPF_CORE_READ(opened, bpf_cookie));
    /* An event on a CPU has a buffer, where the kernel reports its throttling itself. */
    if (BPF_CORE_READ(own, cpu) < 0 && BPF_CORE_READ(own, hw.interrupts) == INTERRUPTS_THROTTLED)
        __sync_fetch_and_add(&event_settings.throttled, 1);
    struct event event;
    if (!event_begin_on_target(&event, site->debugid))
        return 0;
    event_judge(&event.facts);
    event_prepare_actions(&event, firing,
                          arch_interrupted_kernel(context) ? IN_KERNEL : IN_USER_MODE);
    firing->moment.trigger = TRIGGER_COUNTER;
    firing->moment.weight = site->weight;
    return 0;
}

SEC("uprobe")
int event_uprobe(void *context)
{
    return run_source(on_uprobe, context, true);
}

/* Returning 0 would hide the tracepoint from every other user of perf. */
SEC("tracepoint")
int event_tracepoint(void *context)
{
    run_source(on_tracepoint, context, true);
    return 1;
}

SEC("perf_event")
int event_counter(void *context)
{
    return run_source(on_counter, context, true);
}
