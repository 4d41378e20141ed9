/* Takes out of a capture what uprobes, ours or anyone's, have done to the thread. */
#pragma once

#define KPERF_KDEBUG_CONSTANTS_ONLY
#include "daemon/bpf/lib/access.h"
#include "daemon/bpf/lib/memory.h"
#include "kperf/kdebug.h"

/* The kernel's own limit. */
#define RETURN_PROBES_MAX 64
/* The room for one probed instruction in the kernel's page. */
#define PROBE_SLOT_BYTES 128
/* What the kernel's trampoline may have pushed. */
#define TRAMPOLINE_STACK_BYTES 24

static __always_inline bool is_kdebug_marker(__u64 value)
{
    return value == KPERF_KDEBUG_MARKER || value == KPERF_KDEBUG_MARKER_NAMED;
}

/* The probe of <kperf/kdebug.h> is in a stub that has no frame, and counts as the place of its use.
 */
static __always_inline void leave_emitting_stub(__u64 *registers)
{
    if (is_kdebug_marker(registers[REGISTER_KDEBUG_MARKER]) &&
        registers[REGISTER_KDEBUG_MARKER_COPY] == registers[REGISTER_KDEBUG_MARKER])
        registers[REGISTER_IP] = registers[REGISTER_KDEBUG_CALLER];
}

/* A function that has returned into the trampoline, at the start of the kernel's page. */
static __always_inline void leave_trampoline(__u64 *registers, struct task_struct *task,
                                             struct return_instance *instance)
{
    __u64 page = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
    __u64 caller_sp = BPF_CORE_READ(instance, stack) + sizeof(__u64);
    if (registers[REGISTER_IP] - page >= PROBE_SLOT_BYTES ||
        caller_sp - registers[REGISTER_SP] > TRAMPOLINE_STACK_BYTES)
        return;
    registers[REGISTER_IP] = BPF_CORE_READ(instance, orig_ret_vaddr);
    registers[REGISTER_SP] = caller_sp;
}

/* Another tool's return probe replaces a return address on the stack with a trampoline's. The
 * kernel keeps the originals, and each is sent as a segment that overrides the stack's copy. */
static long copy_return_step(__u32 index, struct reading *reading)
{
    struct raw_capture *capture = reading->capture;
    struct return_instance *instance = (struct return_instance *)capture->progress.at;
    struct raw_segment *segment = instance ? segment_reserve(capture, sizeof(__u64)) : NULL;
    if (!segment)
        return 1;
    *(__u64 *)segment->bytes = BPF_CORE_READ(instance, orig_ret_vaddr);
    segment_submit(segment, capture, BPF_CORE_READ(instance, stack), sizeof(__u64));
    capture->progress.at = (__u64)BPF_CORE_READ(instance, next);
    capture->flags |= CAPTURE_PATCHED;
    return 0;
}

/* TASK is the address of a task_struct. Global, so it is verified once. */
__noinline int probed_undo_hits(struct raw_capture *capture, __u64 task)
{
    if (!capture || !bpf_core_field_exists(struct task_struct, utask))
        return 0;
    struct uprobe_task *state = BPF_CORE_READ((struct task_struct *)task, utask);
    /* A probed instruction is run from a copy. */
    __u64 slot = BPF_CORE_READ(state, xol_vaddr);
    __u64 into_slot = capture->registers[REGISTER_IP] - slot;
    if (slot && into_slot < PROBE_SLOT_BYTES)
        capture->registers[REGISTER_IP] = BPF_CORE_READ(state, vaddr) + into_slot;

    capture->progress.at = (__u64)BPF_CORE_READ(state, return_instances);
    if (!capture->progress.at || (capture->flags & CAPTURE_32BIT))
        return 0;
    leave_trampoline(capture->registers, (struct task_struct *)task,
                     (struct return_instance *)capture->progress.at);
    bpf_loop(RETURN_PROBES_MAX, copy_return_step, &(struct reading){capture}, 0);
    return 0;
}

/* Most threads have never hit a probe, and for them this calls no helper. */
static __always_inline void probed_undo(struct raw_capture *capture, struct task_struct *task)
{
    if (!bpf_core_field_exists(struct task_struct, utask))
        return;
    leave_emitting_stub(capture->registers);
    if (task->utask)
        probed_undo_hits(capture, address_of(task));
}
