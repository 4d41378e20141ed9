/* The vocabularies and limits of the kperf model. The kernel side includes this file too, so it
 * holds constants only. The names are in proto/wire/names.h. */
#pragma once

#define ACTIONS_MAX 32
#define TIMERS_MAX 8
#define TRIGGERS_MAX 32
#define USER_DEPTH_MIN 2
#define USER_DEPTH_DEFAULT 4096
#define USER_DEPTH_MAX 8192
#define KERNEL_DEPTH_MAX 128
#define THREAD_NAME_SIZE 16

enum sampler {
    SAMPLER_USTACK,
    SAMPLER_KSTACK,
    SAMPLER_THREAD,
    SAMPLER_SCHED,
    SAMPLER_SNAPSHOT,
    SAMPLER_DISPATCH,
    SAMPLER_INSCYC,
    SAMPLER_TASK,
    SAMPLER_MEMORY,
    SAMPLER_SYSTEM,
    SAMPLER_COUNTERS,
    SAMPLER_COUNT,
};
#define SAMPLER_BIT(sampler) (1U << (sampler))
/* The samplers that read user memory, and so may be pended. */
#define SAMPLERS_USER (SAMPLER_BIT(SAMPLER_USTACK) | SAMPLER_BIT(SAMPLER_DISPATCH))
#define SAMPLERS_STACKS (SAMPLER_BIT(SAMPLER_USTACK) | SAMPLER_BIT(SAMPLER_KSTACK))

enum trigger {
    TRIGGER_TIMER,
    TRIGGER_PET,
    TRIGGER_KDEBUG,
    TRIGGER_WAIT,
    TRIGGER_CPU,
    TRIGGER_COUNTER,
    TRIGGER_COUNT,
};

enum defer {
    DEFER_AUTO,
    DEFER_ALWAYS,
    DEFER_NEVER,
    DEFER_COUNT,
};

/* kperf's bits, but for the last. */
enum stack_flag {
    STACK_VALID = 0x1,
    STACK_DEFERRED = 0x2,
    STACK_64BIT = 0x4,
    STACK_KERNEL = 0x8,
    STACK_TRUNCATED = 0x10,
    STACK_CONTINUATION = 0x20,
    STACK_FIXUP_PC = 0x100,
    STACK_HAS_ASYNC = 0x200,
    STACK_INFERRED = 0x400,
};
#define STACK_FLAG_BITS 11

enum stack_end {
    STACK_END_ROOT,
    STACK_END_DEPTH,
    STACK_END_STACK_LIMIT,
    STACK_END_NO_UNWIND_INFO,
    STACK_END_UNREADABLE,
    STACK_END_COUNT,
};

/* Why a thread had no user side to sample. */
enum no_user {
    NO_USER_NONE,
    NO_USER_KERNEL_THREAD,
    NO_USER_EXEC,
    NO_USER_EXIT,
    NO_USER_COUNT,
};

/* Whose frame it is, if not the machine's. */
enum language {
    LANGUAGE_NONE,
    LANGUAGE_PYTHON,
    LANGUAGE_JAVA,
    LANGUAGE_JS,
    LANGUAGE_COUNT,
};

enum target_kind {
    TARGET_NONE,
    TARGET_PIDS,
    TARGET_UNIT,
    TARGET_CGROUP,
    TARGET_ALL,
};
