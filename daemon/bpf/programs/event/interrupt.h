/* Hard and soft interrupts. */
#pragma once

#include "daemon/bpf/lib/event/interval.h"

/* Enough to reach from a tracepoint to the code that its interrupt stopped. */
#define INTERRUPT_FRAMES_MAX 20

struct interrupt_frames {
    __u64 addresses[INTERRUPT_FRAMES_MAX];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct interrupt_frames);
} interrupt_frames SEC(".maps");

/* The tracepoints do not pass the registers, so this looks for the frame after the kernel's entry
 * code. Returns its address, 1 if the stack ends there, or 0 if the entry code was not found. */
__noinline __u64 find_interrupted(const struct interrupt_frames *frames, __u64 count)
{
    __u64 start = event_settings.irq_entry_start;
    __u64 size = event_settings.irq_entry_end - start;
    if (!frames)
        return 0;
    FOR_BELOW (i, count, INTERRUPT_FRAMES_MAX - 1)
        if (frames->addresses[i] - start < size)
            return i + 1 < count ? frames->addresses[i + 1] : 1;
    return 0;
}

static __always_inline void note_interrupted(struct event *event, void *context)
{
    __u32 only = 0;
    struct interrupt_frames *frames = bpf_map_lookup_elem(&interrupt_frames, &only);
    long size = frames ? bpf_get_stack(context, frames, sizeof(*frames), 0) : 0;
    __u64 found = size > 0 ? find_interrupted(frames, (__u64)size / sizeof(__u64)) : 0;
    event->facts.fields[3] = found == 1;
    if (found != 1)
        event->facts.fields[2] = kernel_address(found);
    else if (event->mark)
        event->facts.fields[2] = arch_user_registers(bpf_get_current_task_btf())->ip;
}

static __always_inline int on_interrupt(struct firing *firing, const enum event_function function,
                                        __u32 number, enum irq_vector vector,
                                        struct irqaction *action)
{
    struct event event;
    if (!event_begin(&event, EVENT_IRQ | function) || !event_in_scope(&event))
        return 0;
    event.detail = vector;
    event_set_arguments(&event, number, vector != VECTOR_NONE, 0, 0);
    if (vector == VECTOR_NONE)
        event_set_text(&event, BPF_CORE_READ(action, name), TEXT_KERNEL_NAME);
    if (function == EVENT_START)
        note_interrupted(&event, firing->moment.context);
    event_track(&event, intervals_of_cpu(), number);
    event_finish(&event, firing, IN_KERNEL);
    return 0;
}

EVENT_SOURCE("irq_handler_entry", event_irq_start, int number, struct irqaction *action)
{
    return on_interrupt(firing, EVENT_START, number, VECTOR_NONE, action);
}

EVENT_SOURCE("irq_handler_exit", event_irq_end, int number, struct irqaction *action)
{
    return on_interrupt(firing, EVENT_END, number, VECTOR_NONE, action);
}

#define VECTOR_PROGRAMS(name, vector)                                   \
    EVENT_SOURCE(#name "_entry", event_##name##_start, int number)      \
    {                                                                   \
        return on_interrupt(firing, EVENT_START, number, vector, NULL); \
    }                                                                   \
    EVENT_SOURCE(#name "_exit", event_##name##_end, int number)         \
    {                                                                   \
        return on_interrupt(firing, EVENT_END, number, vector, NULL);   \
    }

VECTOR_PROGRAMS(local_timer, VECTOR_LOCAL_TIMER)
VECTOR_PROGRAMS(reschedule, VECTOR_RESCHEDULE)
VECTOR_PROGRAMS(call_function, VECTOR_CALL_FUNCTION)
VECTOR_PROGRAMS(call_function_single, VECTOR_CALL_FUNCTION_SINGLE)
VECTOR_PROGRAMS(irq_work, VECTOR_IRQ_WORK)

static __always_inline int on_soft_interrupt(struct firing *firing,
                                             const enum event_function function, __u32 number)
{
    struct event event;
    if (!event_begin(&event, EVENT_SOFT_IRQ | function) || !event_in_scope(&event))
        return 0;
    event_set_arguments(&event, number, 0, 0, 0);
    event_track(&event, intervals_of_cpu(), number);
    event_finish(&event, firing, IN_KERNEL);
    return 0;
}

EVENT_SOURCE("softirq_entry", event_soft_irq_start, unsigned int number)
{
    return on_soft_interrupt(firing, EVENT_START, number);
}

EVENT_SOURCE("softirq_exit", event_soft_irq_end, unsigned int number)
{
    return on_soft_interrupt(firing, EVENT_END, number);
}
