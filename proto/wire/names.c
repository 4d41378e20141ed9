#include "proto/wire/names.h"

#include "proto/wire/format.h"

const char *const sampler_names[SAMPLER_COUNT] = {
    [SAMPLER_USTACK] = "ustack", [SAMPLER_KSTACK] = "kstack",     [SAMPLER_THREAD] = "thread",
    [SAMPLER_SCHED] = "sched",   [SAMPLER_SNAPSHOT] = "snapshot", [SAMPLER_DISPATCH] = "dispatch",
    [SAMPLER_INSCYC] = "inscyc", [SAMPLER_TASK] = "task",         [SAMPLER_MEMORY] = "memory",
    [SAMPLER_SYSTEM] = "system", [SAMPLER_COUNTERS] = "counters",
};

const char *const trigger_names[TRIGGER_COUNT] = {
    [TRIGGER_TIMER] = "timer", [TRIGGER_PET] = "pet", [TRIGGER_KDEBUG] = "kdebug",
    [TRIGGER_WAIT] = "wait",   [TRIGGER_CPU] = "cpu", [TRIGGER_COUNTER] = "counter",
};

const char *const defer_names[DEFER_COUNT] = {
    [DEFER_AUTO] = "auto",
    [DEFER_ALWAYS] = "always",
    [DEFER_NEVER] = "never",
};

const char *const stack_flag_names[STACK_FLAG_BITS] = {
    [0] = "valid",        [1] = "deferred", [2] = "64bit",     [3] = "kernel",    [4] = "truncated",
    [5] = "continuation", [8] = "fixup_pc", [9] = "has_async", [10] = "inferred",
};

const char *const stack_end_names[STACK_END_COUNT] = {
    [STACK_END_ROOT] = "root",
    [STACK_END_DEPTH] = "depth",
    [STACK_END_STACK_LIMIT] = "stack_limit",
    [STACK_END_NO_UNWIND_INFO] = "no_unwind_info",
    [STACK_END_UNREADABLE] = "unreadable",
};

const char *const no_user_names[NO_USER_COUNT] = {
    [NO_USER_KERNEL_THREAD] = "kernel_thread",
    [NO_USER_EXEC] = "exec",
    [NO_USER_EXIT] = "exit",
};

const char *const language_names[LANGUAGE_COUNT] = {
    [LANGUAGE_PYTHON] = "python",
    [LANGUAGE_JAVA] = "java",
    [LANGUAGE_JS] = "js",
};

const char *const record_type_names[RECORD_UNKNOWN] = {
    [RECORD_SESSION] = "session", [RECORD_SAMPLE] = "sample", [RECORD_EVENT] = "event",
    [RECORD_STALL] = "stall",     [RECORD_LOST] = "lost",     [RECORD_NOTE] = "note",
    [RECORD_SUMMARY] = "summary", [RECORD_MODULE] = "module", [RECORD_FRAME] = "frame",
    [RECORD_STACK] = "stack",     [RECORD_THREAD] = "thread", [RECORD_RENAME] = "rename",
    [RECORD_FORGET] = "forget",
};
