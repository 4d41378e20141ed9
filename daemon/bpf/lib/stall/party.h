/* Describes a thread that took part in a stall, as far as the session's creator may know it. */
#pragma once

#include "daemon/bpf/lib/target.h"
#include "daemon/ipc/stall.h"

/* ADDRESS is that of a task_struct, which need not be a target. Global, so it is verified once. */
__noinline int party_describe(struct raw_party *party, __u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    if (!party)
        return 0;
    __builtin_memset(party, 0, sizeof(*party));
    if (!task_is_creators(task)) {
        party->kind = PARTY_ANOTHER_USER;
        return 0;
    }
    party->kind = PARTY_THREAD;
    thread_identify(&party->thread, task);
    return 0;
}

/* A thread that is exiting gives up its id before its last switch. A target's mark still has it. */
static __always_inline void party_describe_current(struct raw_party *party)
{
    party_describe(party, bpf_get_current_task());
    if (party->kind != PARTY_THREAD || party->thread.visible_tid != 0)
        return;
    const struct thread_mark *mark = mark_find(bpf_get_current_task_btf());
    if (mark && mark->identified) {
        party->thread.pid = mark->pid;
        party->thread.tid = mark->tid;
        party->thread.visible_pid = mark->visible_pid;
        party->thread.visible_tid = mark->visible_tid;
    }
}
