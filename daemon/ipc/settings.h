/* The state that the capturer and the kernel side share for every session. */
#pragma once

#include "daemon/ipc/raw.h"

enum admission {
    ADMISSION_NONE,
    ADMISSION_TARGET,
    ADMISSION_AT_EXEC,  /* becomes a target at its next exec */
    ADMISSION_EXCLUDED, /* the profiler itself, or its client */
    ADMISSION_REVOKED,  /* it was a target until the creator lost the right to read it */
};

/* Kept in task storage, so it goes with the thread and pid reuse cannot confuse it. */
struct thread_mark {
    __u32 admission;
    __u32 identified; /* the four ids are filled in */
    __u32 pid;
    __u32 tid;
    __u32 visible_pid;
    __u32 visible_tid;
    __u32 entry;          /* counts the kernel entries that had a pend */
    __u32 captured_entry; /* the last of them that was captured, plus one */
    __u32 pended;         /* the samplers that the current entry owes */
    __u32 returned_enosys;
    __u32 probes_held;   /* it has the uprobes up to this serial number */
    __u32 probes_coming; /* and the capturer is giving it those up to this one */
};

struct kernel_action {
    __u32 exists;
    __u32 samplers;
    __u32 userdata;
    __u32 visible_pid;
    __u16 user_depth;
    __u16 kernel_depth;
    __u32 defer;
};

struct kernel_timer {
    __u64 period;
    __u32 action;
    __u32 trigger;
};

struct kernel_settings {
    __u32 running;
    __u32 target_kind;
    __u32 descendants;
    __u32 creator_uid;
    __u32 creator_gid;
    __u32 daemon_namespace; /* inode numbers of pid namespaces */
    __u32 creator_namespace;
    __u64 cgroup_id; /* for a unit or a cgroup */
    __u32 page_bytes;
    __u32 stack_bytes;
    __u32 wake_shift; /* the worker is woken each time this power of two has been written */
    __u32 can_pend;   /* the return hook is attached */
    __u32 samplers;   /* of all actions together */
    __u32 languages;  /* a bit for each that some target has been found to run */
    struct kernel_action actions[ACTIONS_MAX + 1];
    struct kernel_timer timers[TIMERS_MAX];
};

enum loss {
    LOSS_BUFFER_FULL,  /* a sample or an event */
    LOSS_CAPTURE,      /* the user side of pended samples */
    LOSS_THREAD_STATE, /* a new thread could not be marked */
    LOSS_COUNT,
};

enum membership_change {
    MEMBERSHIP_ENTERED, /* the target's cgroup */
    MEMBERSHIP_REVOKED,
    MEMBERSHIP_CHANGE_COUNT,
};

/* From the kernel side to the capturer. */
struct membership_notice {
    __u64 time;
    __u32 change;
    __u32 pid;
    __u32 visible_pid;
    __u32 reserved;
};

/* One line of output from the iterator that marks existing threads. */
struct marked_process {
    __u32 pid;
    __u32 newly_marked;
};
