/* Knows which interrupt each CPU is serving, so that a wake-up is not blamed on the thread that the
 * interrupt happened to hit. The kernel's own count is a per-CPU variable, which BPF can reach only
 * on kernels built with KALLSYMS_ALL. */
#pragma once

#include "daemon/bpf/lib/kernel.h"
#include "daemon/ipc/stall.h"

enum hard_interrupt {
    HARD_NONE,
    HARD_DEVICE,
    HARD_TIMER,
    HARD_CALL_FUNCTION,
    HARD_IRQ_WORK,
};

struct serving {
    __u32 hard;
    __u32 soft;   /* the soft interrupt's number, plus one */
    __u64 device; /* the address of the device handler's name */
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct serving);
} stall_serving SEC(".maps");

static __always_inline struct serving *serving_now(void)
{
    return bpf_map_lookup_elem(&stall_serving, &(__u32){0});
}

static __always_inline int serve_hard(enum hard_interrupt hard, __u64 device)
{
    struct serving *serving = serving_now();
    if (serving) {
        serving->hard = hard;
        serving->device = device;
    }
    return 0;
}

static __always_inline int serve_soft(__u32 soft)
{
    struct serving *serving = serving_now();
    if (serving)
        serving->soft = soft;
    return 0;
}

#define NAME_INTERRUPT(party, name) __builtin_memcpy((party)->interrupt, name, sizeof(name))

/* Fills in PARTY and returns true if this CPU is in an interrupt. */
static __always_inline bool interrupt_describe(struct raw_party *party, bool is_idle)
{
    const struct serving *serving = serving_now();
    if (!serving || (!serving->hard && !serving->soft && !is_idle))
        return false;
    party->kind = PARTY_INTERRUPT;
    if (serving->hard == HARD_DEVICE) {
        bpf_probe_read_kernel_str(party->interrupt, sizeof(party->interrupt),
                                  (const void *)serving->device);
    } else if (serving->hard == HARD_TIMER) {
        NAME_INTERRUPT(party, "timer");
    } else if (serving->hard == HARD_CALL_FUNCTION) {
        NAME_INTERRUPT(party, "call_function");
    } else if (serving->hard == HARD_IRQ_WORK) {
        NAME_INTERRUPT(party, "irq_work");
    } else if (serving->soft) {
        party->kind = PARTY_SOFT_INTERRUPT;
        party->soft_interrupt = serving->soft - 1;
    } else {
        NAME_INTERRUPT(party, "unknown");
    }
    return true;
}

SEC("raw_tp/irq_handler_entry")
int BPF_PROG(stall_device_entry, int number, struct irqaction *action)
{
    return serve_hard(HARD_DEVICE, (__u64)BPF_CORE_READ(action, name));
}

SEC("raw_tp/softirq_entry")
int BPF_PROG(stall_soft_entry, unsigned int number)
{
    return serve_soft(number + 1);
}

SEC("raw_tp/softirq_exit")
int stall_soft_exit(void *context)
{
    return serve_soft(0);
}

#define SERVE_HARD_AT(tracepoint, program, hard) \
    SEC("raw_tp/" tracepoint)                    \
    int program(void *context)                   \
    {                                            \
        return serve_hard(hard, 0);              \
    }

SERVE_HARD_AT("irq_handler_exit", stall_device_exit, HARD_NONE)
SERVE_HARD_AT("hrtimer_expire_entry", stall_timer_entry, HARD_TIMER)
SERVE_HARD_AT("hrtimer_expire_exit", stall_timer_exit, HARD_NONE)
SERVE_HARD_AT("call_function_entry", stall_call_entry, HARD_CALL_FUNCTION)
SERVE_HARD_AT("call_function_exit", stall_call_exit, HARD_NONE)
SERVE_HARD_AT("call_function_single_entry", stall_single_call_entry, HARD_CALL_FUNCTION)
SERVE_HARD_AT("call_function_single_exit", stall_single_call_exit, HARD_NONE)
SERVE_HARD_AT("irq_work_entry", stall_work_entry, HARD_IRQ_WORK)
SERVE_HARD_AT("irq_work_exit", stall_work_exit, HARD_NONE)
