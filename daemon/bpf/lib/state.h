/* The samplers that read the kernel's view of a thread and its process. They copy raw values, and
 * the worker gives those their meaning. The readers are global, so each is verified once. */
#pragma once

#include "daemon/bpf/lib/counters.h"

/* Before Linux 6.2. */
struct mm_rss_stat___sampling {
    struct state_atomic count[PAGE_KIND_COUNT];
} KERNEL_TYPE;

struct mm_struct___sampling_6_1 {
    struct mm_rss_stat___sampling rss_stat;
} KERNEL_TYPE;

#define STATE_COPY(to, from) bpf_core_read(&(to), sizeof(to), &(from))

__noinline int state_read_thread(struct raw_state *state, __u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    if (!state)
        return 0;
    STATE_COPY(state->cpu_time.user, task->utime);
    STATE_COPY(state->cpu_time.system, task->stime);
    STATE_COPY(state->cpu_time.total, task->se.sum_exec_runtime);
    STATE_COPY(state->timer_slack, task->timer_slack_ns);
    STATE_COPY(state->job_control, task->jobctl);
    STATE_COPY(state->minor_faults, task->min_flt);
    STATE_COPY(state->major_faults, task->maj_flt);
    STATE_COPY(state->migrations, task->se.nr_migrations);
    STATE_COPY(state->task_state, task->__state);
    STATE_COPY(state->task_flags, task->flags);
    STATE_COPY(state->priority, task->prio);
    STATE_COPY(state->normal_priority, task->normal_prio);
    STATE_COPY(state->static_priority, task->static_prio);
    STATE_COPY(state->policy, task->policy);
    /* With no I/O context this read fails and gives 0, which is also the default priority. */
    state->io_priority = BPF_CORE_READ(task, io_context, ioprio);
    return 0;
}

struct thread_walk {
    __u64 head;
    __u64 node;
    __u64 major_faults;
};

static long add_major_faults(__u64 index, struct thread_walk *walk)
{
    bpf_probe_read_kernel(&walk->node, sizeof(walk->node), (void *)walk->node);
    if (walk->node == walk->head || !walk->node)
        return 1;
    struct task_struct *thread =
        (void *)(walk->node - bpf_core_field_offset(struct task_struct, thread_node));
    walk->major_faults += BPF_CORE_READ(thread, maj_flt);
    return 0;
}

__noinline int state_read_process(struct raw_state *state, __u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    struct signal_struct *process = BPF_CORE_READ(task, signal);
    if (!state)
        return 0;
    STATE_COPY(state->process_flags, process->flags);
    STATE_COPY(state->ended_threads.user, process->utime);
    STATE_COPY(state->ended_threads.system, process->stime);
    STATE_COPY(state->ended_threads.total, process->sum_sched_runtime);

    __u64 head = (__u64)process + bpf_core_field_offset(process->thread_head);
    struct thread_walk walk = {head, head, BPF_CORE_READ(process, maj_flt)};
    bpf_loop(PAGE_INS_THREADS_MAX + 1, add_major_faults, &walk, 0);
    state->page_ins = walk.node == head ? (__s64)walk.major_faults : -1;
    return 0;
}

__noinline int state_read_memory(struct raw_state *state, __u64 address)
{
    struct mm_struct *memory = BPF_CORE_READ((struct task_struct *)address, mm);
    struct mm_struct___sampling_6_1 *older = (void *)memory;
    if (!state)
        return 0;
    state->has_memory = memory && !(state->task_flags & PF_KTHREAD);
    STATE_COPY(state->page_table_bytes, memory->pgtables_bytes);
    if (bpf_core_field_exists(older->rss_stat.count)) {
        STATE_COPY(state->pages, older->rss_stat.count);
        return 0;
    }
    STATE_COPY(state->pages[PAGES_FILE], memory->rss_stat[PAGES_FILE].count);
    STATE_COPY(state->pages[PAGES_ANONYMOUS], memory->rss_stat[PAGES_ANONYMOUS].count);
    STATE_COPY(state->pages[PAGES_SWAPPED], memory->rss_stat[PAGES_SWAPPED].count);
    STATE_COPY(state->pages[PAGES_SHARED], memory->rss_stat[PAGES_SHARED].count);
    return 0;
}

static __always_inline void state_take(struct raw_state *state, struct task_struct *task,
                                       __u64 action, __u32 samplers, const bool is_current)
{
    __u64 address = address_of(task);
    const struct sampled_thread *thread = sampled_thread_find(task);

    state_read_thread(state, address);
    state->on_cpu = is_current;
    state->run_delay = task_run_delay(task);
    state->switches = task_switches(task);
    state->woken_at = thread ? thread->woken_at : 0;
    if (samplers & SAMPLER_BIT(SAMPLER_TASK))
        state_read_process(state, address);
    if (samplers & SAMPLER_BIT(SAMPLER_MEMORY))
        state_read_memory(state, address);
    if (samplers & SAMPLERS_COUNTING)
        counters_take(&state->counters, thread, action, is_current);
}

/* Global, so it is verified once. */
__noinline int state_take_current(struct raw_state *state, __u64 action, __u32 samplers)
{
    if (state)
        state_take(state, bpf_get_current_task_btf(), action, samplers, true);
    return 0;
}
