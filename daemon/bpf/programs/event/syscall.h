/* Syscalls, and the paths that they are given. */
#pragma once

#include "daemon/bpf/lib/descriptor/descriptor.h"
#include "daemon/bpf/programs/event/program.h"

struct syscall_state {
    __u64 time;
    __u64 arguments[EVENT_ARGUMENTS];
    __u32 event;        /* of the syscall in progress, or 0 */
    __u32 unread_paths; /* its arguments that were not in memory at its start */
    __u64 announced_name[2];
    __u32 announced_tid; /* with the name: the thread as the worker knows it */
    struct held_descriptor held;
    __u64 described[DESCRIPTOR_EVENT_SLOTS]; /* the identity of what the worker has in each */
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct syscall_state);
} syscall_states SEC(".maps");

static __always_inline struct syscall_state *syscall_state(void)
{
    struct syscall_state *state = bpf_task_storage_get(&syscall_states, bpf_get_current_task_btf(),
                                                       NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!state)
        count_loss(LOSS_THREAD_STATE);
    return state;
}

static __always_inline __u32 syscall_event(__u32 number, bool is_32bit)
{
    return (is_32bit ? SUBCLASS_SYSCALL_32 : SUBCLASS_SYSCALL) |
           (number < DEBUGID_CODE_MAX ? number : DEBUGID_CODE_MAX) << 2;
}

static __always_inline void record_brief(const struct event *event, __u32 tid, const bool is_end)
{
    const __u32 n_values = is_end ? FIELD_COUNT - FIELD_RESULT : EVENT_ARGUMENTS;
    struct raw_brief_event *raw =
        bpf_ringbuf_reserve(&ring, sizeof(*raw) + n_values * sizeof(__u64), 0);
    if (!raw) {
        count_loss(LOSS_BUFFER_FULL);
        return;
    }
    raw->time = event->time;
    raw->kind = RAW_BRIEF_EVENT;
    raw->cpu = bpf_get_smp_processor_id();
    raw->task = (__u32)bpf_get_current_pid_tgid();
    raw->tid = tid;
    raw->detail = event->detail;
    raw->debugid = event->facts.debugid;
    for (__u32 i = 0; i < n_values; i++)
        raw->values[i] = event->facts.fields[is_end ? FIELD_RESULT + i : i];
    ring_submit(raw);
}

/* Returns the slot that describes the descriptor of the current thread's syscall, plus one; or 0. A
 * call has it on the first of its events that is written. */
__noinline int syscall_describe(struct syscall_state *state, __u32 tid, __u64 time, int is_end)
{
    if (!state || !state->held.file ||
        state->held.use == (is_end ? DESCRIPTOR_CLOSED : DESCRIPTOR_CONNECTED))
        return 0;
    __u64 slot = (__u32)state->held.number % DESCRIPTOR_EVENT_SLOTS;
    __u64 identity = descriptor_identity(&state->held, time);
    if (identity != state->described[slot] &&
        !descriptor_send(&state->held, bpf_get_current_task(), tid, slot, time))
        return 0;
    state->described[slot] = identity;
    state->held.file = 0;
    return slot + 1;
}

static __always_inline void record_syscall(struct event *event, struct syscall_state *state,
                                           const bool is_end)
{
    const __u32 usual =
        EVENT_ON_TARGET | EVENT_WRITTEN | (is_end ? EVENT_HAS_START | EVENT_HAS_RESULT : 0);
    __u32 tid = event->mark ? event->mark->tid : 0;
    __u64 name[2];
    bpf_get_current_comm(name, sizeof(name));
    /* A thread that has a new id, as after an exec, has nothing in the worker's slots. */
    if (tid != state->announced_tid)
        __builtin_memset(state->described, 0, sizeof(state->described));
    if (event->facts.flags & EVENT_WRITTEN)
        event->detail = syscall_describe(state, tid, event->time, is_end);
    if (event->facts.flags == usual && tid != 0 && tid == state->announced_tid &&
        name[0] == state->announced_name[0] && name[1] == state->announced_name[1]) {
        record_brief(event, tid, is_end);
    } else if (event_record(event)) {
        state->announced_tid = tid;
        __builtin_memcpy(state->announced_name, name, sizeof(name));
    }
}

EVENT_SOURCE("sys_enter", event_syscall_start, struct pt_regs *registers, long number)
{
    bool is_32bit = arch_syscall_is_32bit();
    __u32 id = syscall_event(number, is_32bit);
    struct event event;
    if (is_program_event(registers, number) || !event_begin_on_target(&event, id | EVENT_START))
        return 0;
    struct syscall_state *state = syscall_state();
    if (!state)
        return 0;
    arch_syscall_arguments(event.facts.fields, registers, is_32bit);
    __builtin_memcpy(state->arguments, event.facts.fields, sizeof(state->arguments));
    state->time = event.time;
    state->event = id;
    descriptor_hold(&state->held, bpf_get_current_task_btf(), (__u32)number, is_32bit, false);

    event_judge(&event.facts);
    if (event.facts.flags & EVENT_RECORDED)
        record_syscall(&event, state, false);
    event_prepare_actions(&event, firing, IN_KERNEL_PENDING);
    return 0;
}

/* Exec and sigreturn replace the number in the registers, so the start's is used if there is one.
 * Returns false in a new thread, which returns from a syscall that its creator made. */
static __always_inline bool pair_with_start(struct event *event, struct syscall_state *state,
                                            struct pt_regs *registers, long result)
{
    long number = arch_syscall_number(registers);
    bool is_32bit = arch_syscall_is_32bit();
    __u32 started = state->event;
    state->event = 0;
    event->facts.debugid = (started ?: syscall_event(number, is_32bit)) | EVENT_END;
    if (!started) {
        state->held.file = 0;
        return result != 0 || !arch_syscall_creates_thread(number, is_32bit);
    }
    __builtin_memcpy(event->facts.fields, state->arguments, sizeof(state->arguments));
    event->facts.fields[FIELD_DURATION] = event->time - state->time;
    event->facts.flags |= EVENT_HAS_START;
    return true;
}

EVENT_SOURCE("sys_exit", event_syscall_end, struct pt_regs *registers, long result)
{
    struct event event;
    if (is_program_event(registers, arch_syscall_number(registers)) ||
        !event_begin_on_target(&event, SUBCLASS_SYSCALL | EVENT_END))
        return 0;
    struct syscall_state *state = syscall_state();
    if (!state || !pair_with_start(&event, state, registers, result))
        return 0;
    event.end_args[0] = event_errno(result);
    event.end_args[1] = result;
    event_set_result(&event, result);

    event_judge(&event.facts);
    if (event.facts.flags & EVENT_RECORDED)
        record_syscall(&event, state, true);
    event_prepare_actions(&event, firing, IN_SYSCALL_EXIT);
    return 0;
}

/* Emits the first path that the syscall is given, or with IS_SECOND the second. At the syscall's
 * start it leaves one that is not in memory, since this side cannot page it in; by the syscall's
 * end, that has. */
static __always_inline int on_path(struct firing *firing, struct pt_regs *registers,
                                   const bool is_second, const bool at_end)
{
    __u64 number = (__u32)arch_syscall_number(registers);
    bool is_32bit = arch_syscall_is_32bit();
    barrier_var(number);
    if (number >= PATH_SYSCALLS_MAX)
        return 0;
    __u32 paths = event_settings.path_arguments[is_32bit][number];
    paths &= is_second ? paths - 1 : -paths;
    struct event event;
    if (!paths || !event_begin_on_target(&event, EVENT_PATH))
        return 0;
    struct syscall_state *state = syscall_state();
    if (!state || (at_end && !(state->unread_paths & paths)))
        return 0;
    state->unread_paths &= ~paths;

    __u64 *arguments = event.facts.fields;
    arch_syscall_arguments(arguments, registers, is_32bit);
    __u64 index = (paths >= 2) + (paths >= 4) + (paths >= 8);
    __u64 path = 0;
    /* The verifier allows no variable index into the stack. */
    for (__u64 i = 0; i < EVENT_ARGUMENTS; i++)
        path |= arguments[i] & -(__u64)(paths >> i & 1);
    char first = 0;
    if (!path)
        return 0;
    if (!at_end && bpf_probe_read_user(&first, sizeof(first), (const void *)path) < 0) {
        state->unread_paths |= arch_syscall_leaves_stack(number, is_32bit) ? 0 : paths;
        return 0;
    }
    event_set_arguments(&event, number, index, path, 0);
    event_set_text(&event, (const void *)path, TEXT_USER);
    event_finish(&event, firing, IN_KERNEL_PENDING);
    return 0;
}

EVENT_SOURCE("sys_enter", event_path, struct pt_regs *registers)
{
    return on_path(firing, registers, false, false);
}

EVENT_SOURCE("sys_enter", event_second_path, struct pt_regs *registers)
{
    return on_path(firing, registers, true, false);
}

EVENT_SOURCE("sys_exit", event_late_path, struct pt_regs *registers)
{
    return on_path(firing, registers, false, true);
}

EVENT_SOURCE("sys_exit", event_late_second_path, struct pt_regs *registers)
{
    return on_path(firing, registers, true, true);
}
