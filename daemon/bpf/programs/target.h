/* Passes the marks of the target on to new threads, and to those that already exist. */
#pragma once

#include "daemon/bpf/lib/runtime/process.h"
#include "daemon/bpf/lib/target.h"

/* A thread shares the admission of its process. Only a target passes it on to a child. */
static __always_inline enum admission inherited_admission(const struct thread_mark *parent,
                                                          bool is_thread)
{
    if (!parent)
        return ADMISSION_NONE;
    if (is_thread || (settings.target_kind == TARGET_PIDS && settings.descendants &&
                      parent->admission == ADMISSION_TARGET))
        return parent->admission;
    return ADMISSION_NONE;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(follow_new_task, struct task_struct *task, __u64 clone_flags)
{
    const struct thread_mark *parent = mark_find(bpf_get_current_task_btf());
    enum admission admission = inherited_admission(parent, clone_flags & CLONE_THREAD);
    struct thread_mark *mark = admission != ADMISSION_NONE ? mark_add(task, admission) : NULL;
    if (mark)
        mark_identify(mark, task);
    mark = mark_admit(task);
    if (parent && mark && !(clone_flags & CLONE_THREAD)) {
        runtime_pass_on(parent->pid, mark->pid, LANGUAGE_PYTHON);
        runtime_pass_on(parent->pid, mark->pid, LANGUAGE_JS);
    }
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(follow_exec, struct task_struct *task)
{
    struct thread_mark *mark = mark_find(task);
    /* A thread that execs takes over its leader's id. */
    if (mark)
        mark_identify(mark, task);
    if (mark && mark->admission == ADMISSION_AT_EXEC)
        mark->admission = ADMISSION_TARGET;
    mark_admit(task);
    return 0;
}

/* Spreads the marks that the capturer set to the threads and children that already exist, and
 * lists the target's processes. The capturer repeats it until nothing changes. */
SEC("iter/task")
int mark_existing(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task)
        return 0;
    bool is_thread = task->pid != task->tgid;
    struct marked_process line = {0};
    struct thread_mark *mark = mark_find(task);
    if (!mark) {
        struct thread_mark *parent =
            is_thread ? mark_find(task->group_leader) : mark_find(task->real_parent);
        enum admission admission = inherited_admission(parent, is_thread);
        if (admission == ADMISSION_TARGET && !task_is_creators(task))
            admission = ADMISSION_NONE;
        if (admission == ADMISSION_NONE && belongs_by_place(task))
            admission = ADMISSION_TARGET;
        mark = admission != ADMISSION_NONE ? mark_add(task, admission) : NULL;
        line.newly_marked = true;
    }
    if (!mark)
        return 0;
    mark_identify(mark, task);
    if (!is_thread && mark_admit(task))
        line.pid = mark->pid;
    if (line.pid || line.newly_marked)
        bpf_seq_write(context->meta->seq, &line, sizeof(line));
    return 0;
}
