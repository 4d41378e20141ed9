/* kdebug events: the rules that the capturer gives the kernel side, and the raw records that come
 * back. */
#pragma once

#include "daemon/arch/argument.h"
#include "daemon/ipc/raw.h"
#include "proto/config/events/pattern.h"

enum {
    RAW_EVENT = RAW_KDEBUG_BASE,
    RAW_BRIEF_EVENT,
    RAW_PROBE_NAME,
    RAW_SKIPPED,
    RAW_UNFINISHED,
};

enum event_flag {
    /* What the event is. */
    EVENT_ON_TARGET = 0x1,  /* the thread on the CPU is a target */
    EVENT_FOR_TARGET = 0x2, /* the other thread is */
    EVENT_ON_IDLE = 0x4,    /* the CPU is idle, and the target is the whole machine */
    EVENT_FROM_PROGRAM = 0x8,
    EVENT_HAS_OTHER = 0x10,
    EVENT_HAS_TEXT = 0x20,
    EVENT_HAS_START = 0x40, /* it is an end whose start was seen, so it has a duration */
    EVENT_HAS_RESULT = 0x80,
    EVENT_OF_PROFILER = 0x100, /* one of its threads is the session's own */
    /* What the rules that it matched make of it. */
    EVENT_WRITTEN = 0x1000,  /* it becomes an `event` record */
    EVENT_MEASURED = 0x2000, /* the latency figures use it */
    EVENT_SAVE_ON = 0x4000,
};
#define EVENT_CONCERNS_TARGET (EVENT_ON_TARGET | EVENT_FOR_TARGET | EVENT_ON_IDLE)
#define EVENT_RECORDED (EVENT_WRITTEN | EVENT_MEASURED)

enum irq_vector {
    VECTOR_NONE,
    VECTOR_LOCAL_TIMER,
    VECTOR_RESCHEDULE,
    VECTOR_CALL_FUNCTION,
    VECTOR_CALL_FUNCTION_SINGLE,
    VECTOR_IRQ_WORK,
    VECTOR_COUNT,
};

struct raw_event {
    struct raw_header header;
    __u32 debugid;
    __u32 flags;
    __u64 args[EVENT_ARGUMENTS];
    __u64 duration;
    __u32 losses; /* how many records the ring had refused by then */
    /* An interrupt's vector; for a syscall, the slot of its descriptor plus one; for a probe whose
     * string has no terminator, the length plus one. Otherwise 0. */
    __u32 detail;
};

/* An event with EVENT_HAS_OTHER or EVENT_HAS_TEXT. */
struct raw_paired_event {
    struct raw_event event;
    struct raw_thread other;
    __u32 other_task;
    __s32 text_length; /* -1 if there is none, or it could not be read */
    char text[];
};

/* A syscall's event in half the room, so that the ring holds a longer burst. It begins like a
 * struct raw_header, and its thread is that of the latest full syscall event with this tid. */
struct raw_brief_event {
    __u64 time;
    __u16 kind;
    __u16 cpu;
    __u32 task;
    __u32 tid : 24;
    __u32 detail : 8;
    __u32 debugid;
    __u64 values[]; /* a start's arguments, or an end's result and duration */
};

struct raw_probe_name {
    struct raw_header header;
    __u32 debugid;
    char name[];
};

/* What a trigger's rate limit has held back since the last of these. */
struct raw_skipped {
    struct raw_header header;
    __u64 count;
    __u32 trigger;
};

/* The calls of a probed function that started and were not seen to end. */
struct raw_unfinished {
    struct raw_header header;
    __u64 count;
    __u32 debugid;
};

#define EVENT_RULES_MAX 144
#define TYPEFILTER_BITS 65536

struct event_rule {
    struct event_pattern pattern;
    __u16 needs; /* one of these flags, unless it is 0 */
    __u16 gives;
    __u32 triggers; /* a bit for each */
    struct event_extras extras;
};

struct event_trigger {
    __u32 action;
    __u32 max_rate;
};

/* There are two, so that a new configuration takes over at one instant. */
struct event_table {
    __u8 typefilter[TYPEFILTER_BITS / 8]; /* by class and subclass: whether any rule may match */
    __u32 n_rules;
    __u32 n_triggers;
    __u32 everywhere; /* some rule takes events that do not concern the target */
    __u32 reserved;
    struct event_rule rules[EVENT_RULES_MAX];
    struct event_trigger triggers[TRIGGERS_MAX];
};

struct rate_window {
    __u64 start;
    __u64 count;
    __u64 skipped; /* in all windows */
};

#define PATH_SYSCALLS_MAX 512

#define PROBE_SITES_MAX 512
/* Past this many calls that have started and not ended, the oldest are forgotten. */
#define OPEN_CALLS_MAX 65536

/* What reaching a probed place means. Where one place has several, they come in this order. */
enum probe_role {
    ROLE_EVENT,    /* anything that is no part of a function's call */
    ROLE_EMIT,     /* the program emits an event of <kperf/kdebug.h> */
    ROLE_COMEBACK, /* a caller goes on after the call */
    ROLE_CALL,
    ROLE_RESTART, /* the function may jump back to its start */
    ROLE_RETURN,
    ROLE_COUNT,
};

/* The places of a probe that are alike, or one counter. Its number is the attachment's cookie. */
struct probe_site {
    __u32 debugid; /* 0 while it is not in force */
    __u8 role;
    __u8 word_size; /* of the program; 0 unless calls are paired with their ends */
    __u8 convention;
    __u64 weight;
    __u64 n_calls; /* that started or ended here */
    struct probe_argument arguments[EVENT_ARGUMENTS];
};

struct event_settings {
    __u32 active;          /* the table in force */
    __u32 latest_probe;    /* the serial number of the newest uprobe that threads inherit */
    __u32 has_unprobed;    /* a thread of the target may lack some of those */
    __u32 killed_pid;      /* by its seccomp filter, for the syscall that is an event */
    __u64 trapped_pid;     /* killed by SIGTRAP */
    __u64 irq_entry_start; /* the kernel's interrupt entry code */
    __u64 irq_entry_end;
    __u64 throttled; /* how often the kernel has stopped a counter */
    struct event_table tables[2];
    struct rate_window rates[TRIGGERS_MAX];
    __u8 path_arguments[2][PATH_SYSCALLS_MAX]; /* by 32-bitness and number: a bit for each */
    struct probe_site sites[PROBE_SITES_MAX];
};

/* One line of output from the iterator that lists the target's threads. */
struct listed_thread {
    __u32 tid;
    __u32 probes_held; /* it has the uprobes up to this serial number */
};
