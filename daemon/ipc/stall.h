/* The raw records of stalls. */
#pragma once

#include "daemon/ipc/raw.h"

enum raw_stall_kind {
    RAW_STALL = RAW_STALLS_BASE,
    RAW_STALL_STACK,
};

#define INTERRUPT_NAME_SIZE 24
#define NO_SYSCALL (-1)

enum party_kind {
    PARTY_NONE,
    PARTY_THREAD,
    PARTY_ANOTHER_USER, /* a thread that the session's creator may not know about */
    PARTY_INTERRUPT,
    PARTY_SOFT_INTERRUPT,
};

/* Whoever ended a wait, or held the CPU during it. */
struct raw_party {
    __u32 kind;
    union {
        struct raw_thread thread;
        char interrupt[INTERRUPT_NAME_SIZE];
        __u32 soft_interrupt;
    };
};

enum stall_role {
    STALL_ROLE_WAITER,
    STALL_ROLE_WAKER,
    STALL_ROLE_COUNT,
};

/* A user stack that had to be taken before the stall was over. The header names its thread. The
 * worker keeps the latest for each waiter and role, in case a stall follows. */
struct raw_stall_stack {
    struct raw_header header;
    __u32 waiter; /* a tid in the daemon's namespace */
    __u32 role;
};

enum raw_stall_flag {
    STALL_32BIT = 0x1,
    STALL_UNINTERRUPTIBLE = 0x2, /* in one of its waits, and not as an idle kernel thread */
    STALL_BEGAN_EARLIER = 0x4,   /* than the session */
    STALL_UNFINISHED = 0x8,
    /* Its syscall is restart_syscall, and goes on with one of these. */
    STALL_RESUMES_POLL = 0x10,
    STALL_RESUMES_FUTEX = 0x20,
    STALL_RESUMES_SLEEP = 0x40,
    STALL_GIL = 0x80, /* all its syscalls waited for Python's global lock */
    STALL_HAS_DESCRIPTOR = 0x100,
    STALL_WAKER_EXITING = 0x200,
};

/* A user mode of RAW_USER_UNWANTED means that the stack, if any, is a RAW_STALL_STACK. */
struct raw_stall {
    struct raw_header header;
    struct raw_user user;
    __u64 began; /* at the start of its syscall, or else of its one wait */
    __u64 blocked;
    __u64 runnable;
    __u64 hog_held;
    __u64 stack_times[STALL_ROLE_COUNT]; /* of its RAW_STALL_STACK records; 0 for none */
    __u32 n_waits;
    __s32 syscall;
    __u32 flags;
    __u32 n_kernel_frames;
    struct raw_party waker;
    struct raw_party hog;
    __u64 kernel_frames[KERNEL_DEPTH_MAX];
};
