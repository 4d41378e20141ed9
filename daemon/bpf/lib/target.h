/* Which threads belong to the target, and what they are called. */
#pragma once

#include "daemon/bpf/lib/access.h"
#include "daemon/bpf/lib/cgroup.h"
#include "daemon/bpf/lib/loop.h"

#define NOTICES_BYTES (256 * 1024)

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_mark);
} marks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, NOTICES_BYTES);
} membership_notices SEC(".maps");

/* The number that a struct pid has in a namespace, or 0. Global, so it is verified only once. */
__noinline __u32 pid_in_namespace(__u64 address, __u32 namespace)
{
    struct pid *pid = (struct pid *)address;
    __u32 levels = BPF_CORE_READ(pid, level);
    __u64 numbers = address + bpf_core_field_offset(struct pid, numbers);
    FOR_BELOW (level, levels + 1, PID_LEVELS_MAX + 1) {
        struct upid *number = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

/* Global, so it is verified once. */
__noinline int mark_fill_ids(struct thread_mark *mark, __u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    if (!mark)
        return 0;
    __u64 thread = (__u64)BPF_CORE_READ(task, thread_pid);
    __u64 process = (__u64)BPF_CORE_READ(task, group_leader, thread_pid);
    mark->pid = pid_in_namespace(process, settings.daemon_namespace);
    mark->tid = pid_in_namespace(thread, settings.daemon_namespace);
    mark->visible_pid = pid_in_namespace(process, settings.creator_namespace);
    mark->visible_tid = pid_in_namespace(thread, settings.creator_namespace);
    mark->identified = true;
    return 0;
}

static __always_inline void mark_identify(struct thread_mark *mark, struct task_struct *task)
{
    mark_fill_ids(mark, address_of(task));
}

static __always_inline struct thread_mark *mark_find(struct task_struct *task)
{
    return bpf_task_storage_get(&marks, task, NULL, 0);
}

static __always_inline struct thread_mark *mark_add(struct task_struct *task,
                                                    enum admission admission)
{
    struct thread_mark *mark =
        bpf_task_storage_get(&marks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (mark)
        mark->admission = admission;
    else
        count_loss(LOSS_THREAD_STATE);
    return mark;
}

static __noinline int membership_announce(const struct thread_mark *mark,
                                          enum membership_change change)
{
    struct membership_notice notice = {bpf_ktime_get_ns(), change, mark->pid, mark->visible_pid};
    if (bpf_ringbuf_output(&membership_notices, &notice, sizeof(notice), 0) < 0)
        count_loss(LOSS_THREAD_STATE);
    return 0;
}

static __always_inline bool target_is_cgroup(void)
{
    return may_target_cgroup &&
           (settings.target_kind == TARGET_UNIT || settings.target_kind == TARGET_CGROUP);
}

/* Whether TASK is a target for where it is, whoever its parent was. */
static __always_inline bool belongs_by_place(struct task_struct *task)
{
    if (!target_is_cgroup())
        return settings.target_kind == TARGET_ALL;
    return task_in_target_cgroup(address_of(task)) && !(task->flags & PF_EXITING) &&
           task_is_creators(task);
}

/* The mark of TASK if it is a target now. The access rule and the cgroup are checked at every use,
 * so there is no moment after a change of credentials at which a thread is still sampled. */
static __always_inline struct thread_mark *mark_admit(struct task_struct *task)
{
    struct thread_mark *mark = mark_find(task);
    if (!mark && belongs_by_place(task))
        mark = mark_add(task, ADMISSION_TARGET);
    if (!mark || mark->admission != ADMISSION_TARGET)
        return NULL;
    if (!mark->identified) {
        mark_identify(mark, task);
        if (target_is_cgroup())
            membership_announce(mark, MEMBERSHIP_ENTERED);
    }
    if (!task_is_creators(task)) {
        mark->admission = ADMISSION_REVOKED;
        membership_announce(mark, MEMBERSHIP_REVOKED);
        return NULL;
    }
    return !target_is_cgroup() || task_in_target_cgroup(address_of(task)) ? mark : NULL;
}

/* The mark of TASK if the session is running and TASK is a target; null otherwise. */
static __always_inline struct thread_mark *target_mark(struct task_struct *task)
{
    return settings.running && task->pid != 0 ? mark_admit(task) : NULL;
}

/* Describes any task, from any pointer, as far as the creator may know it. */
static __always_inline void thread_identify(struct raw_thread *thread, struct task_struct *task)
{
    *thread = (struct raw_thread){.comm = "another user"};
    if (BPF_CORE_READ(task, pid) != 0 && !task_is_creators(task))
        return;
    __u64 own = (__u64)BPF_CORE_READ(task, thread_pid);
    __u64 process = (__u64)BPF_CORE_READ(task, group_leader, thread_pid);
    thread->pid = pid_in_namespace(process, settings.daemon_namespace);
    thread->tid = pid_in_namespace(own, settings.daemon_namespace);
    thread->visible_pid = pid_in_namespace(process, settings.creator_namespace);
    thread->visible_tid = pid_in_namespace(own, settings.creator_namespace);
    bpf_core_read(thread->comm, sizeof(thread->comm), &task->comm);
    BPF_CORE_READ_INTO(&thread->process, task, group_leader, comm);
}

static __always_inline void thread_describe(struct raw_thread *thread, struct task_struct *task,
                                            const struct thread_mark *mark)
{
    thread->pid = mark->pid;
    thread->tid = mark->tid;
    thread->visible_pid = mark->visible_pid;
    thread->visible_tid = mark->visible_tid;
    __builtin_memcpy(thread->comm, task->comm, sizeof(thread->comm));
    __builtin_memcpy(thread->process, task->group_leader->comm, sizeof(thread->process));
}

static __always_inline void header_fill(struct raw_header *header, __u16 kind, __u64 time,
                                        struct task_struct *task, const struct thread_mark *mark)
{
    header->time = time;
    header->kind = kind;
    header->cpu = bpf_get_smp_processor_id();
    header->task = task->pid;
    thread_describe(&header->thread, task, mark);
}

/* The exit code is the signal's number, with a bit for a core dump. */
static __always_inline int exit_signal_of(const struct task_struct *task)
{
    return task->exit_code & 0x7f;
}
