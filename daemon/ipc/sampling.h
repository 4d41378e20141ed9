/* What the kernel side, the capturer and the worker share for the state samplers, PET, lazy
 * sampling and queues. */
#pragma once

#include "daemon/ipc/raw.h"

/* The samplers that fill a struct raw_state. */
#define SAMPLERS_STATE (SAMPLER_BIT(SAMPLER_COUNT) - 1 - (SAMPLERS_USER | SAMPLERS_STACKS))
#define SAMPLERS_COUNTING (SAMPLER_BIT(SAMPLER_INSCYC) | SAMPLER_BIT(SAMPLER_COUNTERS))

enum raw_sampling_kind {
    RAW_PET_WALK = RAW_SAMPLERS_BASE, /* a struct raw_sample of a thread that is on no CPU */
    RAW_PET_WEIGHT,
    RAW_SYSTEM,
    RAW_COUNTER_SLOT,
};

/* Each event that a run counts has a slot, for good. */
#define COUNTER_SLOTS 16
#define COUNTER_CPUS_MAX 1024
enum {
    COUNTER_SLOT_INSTRUCTIONS,
    COUNTER_SLOT_CYCLES,
    COUNTER_SLOT_FIRST_FREE,
};

/* The kernel keeps some totals for every thread anyway. The rest need perf events. */
enum counter_source {
    COUNTER_FROM_PERF,
    COUNTER_FROM_FAULTS,
    COUNTER_FROM_MINOR_FAULTS,
    COUNTER_FROM_MAJOR_FAULTS,
    COUNTER_FROM_SWITCHES,
    COUNTER_FROM_MIGRATIONS,
    COUNTER_FROM_RUN_TIME,
};

struct raw_counter_slot {
    struct raw_header header;
    __u32 slot;
    __u32 source;
    char name[];
};

struct counter_values {
    __u64 totals[COUNTER_SLOTS];
    __u32 valid; /* a bit for each slot */
    __u32 named; /* the slots of the action's "counters" */
};

/* In the order of the kernel's rss_stat. */
enum page_kind {
    PAGES_FILE,
    PAGES_ANONYMOUS,
    PAGES_SWAPPED,
    PAGES_SHARED,
    PAGE_KIND_COUNT,
};

enum system_field {
    SYSTEM_FREE,
    SYSTEM_AVAILABLE,
    SYSTEM_FILE,
    SYSTEM_ANONYMOUS,
    SYSTEM_COMPRESSED,
    SYSTEM_FIELD_COUNT,
};

struct system_memory {
    __u64 bytes[SYSTEM_FIELD_COUNT];
    __u64 valid; /* a bit for each field */
};

struct raw_system {
    struct raw_header header;
    struct system_memory memory;
};

/* The kernel splits user and system time by where its tick landed; only the total is exact. */
struct cpu_time {
    __u64 user;
    __u64 system;
    __u64 total;
};

/* A process with more threads than this has no count of page-ins. */
#define PAGE_INS_THREADS_MAX 1024

/* The kernel's own values. Each part is filled in only if a sampler of the action needs it. */
struct raw_state {
    struct cpu_time cpu_time;
    __u64 run_delay;
    __u64 timer_slack;
    __u64 woken_at; /* 0 if no wake-up was seen */
    __u64 job_control;
    __u64 minor_faults;
    __u64 major_faults;
    __u64 switches;
    __u64 migrations;
    __u32 task_state;
    __u32 task_flags;
    __s32 priority;
    __s32 normal_priority;
    __s32 static_priority;
    __u32 policy;
    __u16 io_priority;
    __u8 on_cpu;
    __u8 has_memory;
    __u32 process_flags;

    struct cpu_time ended_threads;
    __s64 page_ins; /* negative if unknown */
    __s64 pages[PAGE_KIND_COUNT];
    __u64 page_table_bytes;
    struct counter_values counters;
    struct system_memory system; /* the worker fills this in */
};

enum pet_news {
    PET_STILL_WAITING,
    PET_WAIT_OVER,
    PET_THREAD_OVER,
};

/* More weight for the last RAW_PET_WALK of the same task. */
struct raw_pet_weight {
    struct raw_header header;
    __u64 weight;
    __u64 news;
};

/* Swift marks an async frame with this bit in the saved frame pointer. */
#define ASYNC_FRAME_BIT (1ULL << 60)
/* No memory has this address. A segment that claims it holds an async chain's resume addresses. */
#define ASYNC_SEGMENT_ADDRESS 0x8000000000000000ULL
#define ASYNC_DEPTH_MAX 512

enum queue_source_kind {
    QUEUE_SOURCE_NONE,
    QUEUE_SOURCE_HEADER,      /* the address holds the slot's distance from the thread pointer */
    QUEUE_SOURCE_LIBDISPATCH, /* the address holds the library's TLS module id */
};

struct queue_source {
    __u64 address;
    __u32 kind;
    __u16 serial_offset; /* these two are within the queue */
    __u16 label_offset;
};

#define QUEUE_SOURCES_MAX 8
#define QUEUE_PROCESSES_MAX 4096

/* Where one process's threads name their queues. The first source that has a queue wins. */
struct queue_sources {
    struct queue_source each[QUEUE_SOURCES_MAX];
};

struct kernel_lazy {
    __u64 threshold;
    __u64 action;
};

struct action_counters {
    __u32 slots;
    __u32 per_cpu;
};

enum round_kind {
    ROUND_OF_CHANGED, /* walks only the threads that have run */
    ROUND_OF_ALL,     /* walks idle threads again too */
    ROUND_LAST,       /* after the session has stopped: gives out the weights that are left */
};

/* How many threads can be listed as having run. With a full list, a round visits every task. */
#define PET_LISTED_MAX 256

struct sampling_settings {
    __u64 start;
    __u64 previous_round; /* when the last finished PET round began */
    __u64 previous_full_round;
    __u64 n_visits;     /* tasks that this round has come to, targets or not */
    __u64 round_runner; /* the capturer, as bpf_get_current_pid_tgid() gives it */
    __u64 pet_period;
    __u64 lightweight_period; /* a little off the other, to be in step with no program */
    __u32 pet_action;
    __u32 lightweight;
    __u32 round_kind;
    struct kernel_lazy lazy_wait;
    struct kernel_lazy lazy_cpu;
    __u64 perf_slots; /* the slots that have perf events */
    struct action_counters counters[ACTIONS_MAX + 1];
};
