/* The events that programs emit through <kperf/kdebug.h>, which describes the protocol. */
#pragma once

#include "daemon/bpf/lib/event/interval.h"

#define SIGNAL_BAD_SYSCALL 31

static __always_inline bool is_program_event(struct pt_regs *registers, long number)
{
    return (number == KPERF_KDEBUG_SYSCALL || number == KPERF_KDEBUG_FALLBACK_SYSCALL) &&
           is_kdebug_marker(registers->ARCH_KDEBUG_MARKER) && !arch_syscall_is_32bit();
}

/* What pairs a signpost's end with its start: equal names may be at different addresses. */
__noinline __u32 signpost_key(__u64 name)
{
    __u64 hash = 0;
    for (__u32 at = 0; at < KPERF_SIGNPOST_NAME_MAX; at += NAME_PIECE_LENGTH) {
        __u64 words[NAME_PIECE_WORDS] = {0};
        long size = bpf_probe_read_user_str(words, sizeof(words), (const void *)(name + at));
        hash = name_hash_piece(hash, words);
        if (size < (long)sizeof(words))
            break;
    }
    return name_key_of_hash(hash);
}

/* REGISTERS are those of the syscall, or of the probe. */
static __always_inline int on_program_event(struct firing *firing, struct pt_regs *registers)
{
    __u32 debugid = registers->ARCH_KDEBUG_ID;
    __u32 function = debugid & DEBUGID_FUNCTION_MASK;
    struct event event;
    if ((debugid & DEBUGID_CLASS_MASK) == CLASS_THREAD || !event_begin_on_target(&event, debugid))
        return 0;
    __u64 first = registers->ARCH_KDEBUG_ARGUMENT_0;
    event.facts.flags |= EVENT_FROM_PROGRAM;
    event_set_arguments(&event, first, registers->ARCH_KDEBUG_ARGUMENT_1,
                        registers->ARCH_KDEBUG_ARGUMENT_2, registers->ARCH_KDEBUG_ARGUMENT_3);
    if (function == EVENT_END)
        event_set_result(&event, first);

    if (registers->ARCH_KDEBUG_MARKER == KPERF_KDEBUG_MARKER_NAMED) {
        event_set_text(&event, (const void *)first, TEXT_USER);
        event.facts.name_key = signpost_key(first);
    }
    if (function == EVENT_START || function == EVENT_END)
        event_track(&event, intervals_of_thread(), event.facts.name_key);
    event_finish(&event, firing, IN_USER_MODE);
    return 0;
}

EVENT_SOURCE("sys_enter", event_from_program, struct pt_regs *registers, long number)
{
    return is_program_event(registers, number) ? on_program_event(firing, registers) : 0;
}

static __noinline int on_emit(struct firing *firing, __u64 *context)
{
    return on_program_event(firing, arch_user_registers(bpf_get_current_task_btf()));
}

SEC("uprobe")
int event_from_probe(void *context)
{
    return run_source(on_emit, context, true);
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(event_program_killed, struct task_struct *task)
{
    const struct thread_mark *mark = target_mark(task);
    struct pt_regs *registers = arch_user_registers(task);
    if (mark && exit_signal_of(task) == SIGNAL_BAD_SYSCALL &&
        is_program_event(registers, arch_syscall_number(registers)))
        event_settings.killed_pid = mark->visible_pid;
    return 0;
}
