/* Raw records: what a capture backend hands to the worker, through the BPF ring or a socket.
 * The kernel side includes this file too. All three parts ship together, so it is no stable ABI. */
#pragma once

#include "arch_machine.h"
#include "proto/wire/model.h"

#include <linux/types.h>

enum raw_kind {
    RAW_SAMPLE,
    RAW_CAPTURE,
    RAW_SEGMENT,
    RAW_MAPPING,
    RAW_FORK,
    RAW_EXEC,
    RAW_THREAD_EXIT,
    RAW_PROCESS_EXIT,
    RAW_LOST,
    RAW_NOTE,
    /* Each optional feature numbers its own kinds from its base. */
    RAW_SAMPLERS_BASE = 0x20,
    RAW_KDEBUG_BASE = 0x40,
    RAW_STALLS_BASE = 0x60,
    RAW_TRACKING_BASE = 0x80,
    RAW_RUNTIMES_BASE = 0xa0,
    RAW_DESCRIPTORS_BASE = 0xc0,
};

struct raw_thread {
    __u32 pid; /* in the daemon's namespace: the key of everything in the worker */
    __u32 tid;
    __u32 visible_pid; /* in the creator's namespace: what records show */
    __u32 visible_tid;
    char comm[THREAD_NAME_SIZE];
    char process[THREAD_NAME_SIZE]; /* the name of its main thread */
};

struct raw_header {
    __u64 time; /* CLOCK_MONOTONIC */
    __u16 kind;
    __u16 cpu;
    __u32 task; /* tells threads apart even where the daemon's namespace cannot see them */
    struct raw_thread thread;
};

enum raw_user_mode {
    RAW_USER_UNWANTED,
    RAW_USER_ABSENT,     /* see no_user */
    RAW_USER_CAPTURED,   /* by the capture with the same task and time */
    RAW_USER_PENDED,     /* by the capture with the same task, pend, ip and sp */
    RAW_USER_SWITCH_OUT, /* the same, but that capture came first, as the thread left its CPU */
};

/* In place of the number of a kernel entry. */
#define RAW_PEND_SWITCH_OUT 0xffffffffU

/* Where to find the user side of a thread. */
struct raw_user {
    __u8 mode;
    __u8 no_user;
    __u16 reserved;
    __u32 pend;
    __u64 ip;
    __u64 sp;
};

enum raw_sample_flag {
    SAMPLE_OFF_CPU = 0x1,
    SAMPLE_SAME_WAIT = 0x2, /* the thread has not run since PET last walked it */
};

/* A struct raw_state follows at state_offset, and kernel addresses at kernel_offset. */
struct raw_sample {
    struct raw_header header;
    struct raw_user user;
    __u64 weight;
    __u32 samplers;
    __u32 userdata;
    __u32 debugid;
    __u8 action;
    __u8 trigger;
    __u16 user_depth;
    __u16 kernel_depth;
    __u16 n_kernel_frames;
    __u16 state_offset; /* these two are from the start of the record, and 0 if absent */
    __u16 kernel_offset;
    __u8 flags;
    __u8 weighs; /* the field of its event that is the weight, plus one; or 0 */
};

enum raw_capture_flag {
    CAPTURE_32BIT = 0x1,
    CAPTURE_MAIN_STACK = 0x2, /* stack_top is where the process's first frame began */
    CAPTURE_LIMITED = 0x4,    /* the copy stopped at its limit, short of the top */
    CAPTURE_HAS_QUEUE = 0x8,
    CAPTURE_HAS_CODE = 0x10,
    CAPTURE_GO = 0x20,      /* the thread is one of Go's, so `goroutine` is set */
    CAPTURE_NEWBORN = 0x40, /* it has not yet left the syscall that created it */
    CAPTURE_PATCHED = 0x80, /* segments overlap, and the earlier one counts */
    CAPTURE_ODD_GO = 0x100, /* it runs a goroutine that is in none of the known places of its `m` */
    CAPTURE_GIL_WAIT = 0x200,
};

#define RAW_QUEUE_LABEL_MAX 64

enum queue_status {
    QUEUE_READ,
    QUEUE_NONE,
    QUEUE_NULL_LABEL,
    QUEUE_UNREADABLE_LABEL,
    QUEUE_UNREADABLE,
    QUEUE_STATUS_COUNT,
};

struct raw_queue {
    __u64 serial;
    __u64 slot; /* where the thread keeps its current queue; 0 if it has no such place */
    __u64 label_address;
    __u32 status;
    __u32 label_length; /* of what was copied, which may run past the label's end */
    char label[RAW_QUEUE_LABEL_MAX + 8];
};

/* The code around the ip. Generated code has no file to read it from. */
#define RAW_CODE_SIZE 31

/* The goroutine that a thread works for; all zeros if there is none. */
struct raw_goroutine {
    __u64 low; /* of its stack */
    __u64 high;
    __u64 ip; /* where it left that stack for the thread's own, or 0 */
    __u64 sp;
};

struct memory_range {
    __u64 start; /* 0 for no range */
    __u64 end;   /* 0 if unknown: the copy then stops at the first hole, or soon */
};

/* How far the kernel side has got with a capture. It means nothing to the worker. */
struct capture_progress {
    __u64 at;
    __u64 end;
    __u64 by_page_until; /* one bad page fails a whole read, so a failed read is redone by page */
    struct memory_range waiting[2];
    __u32 budget;   /* bytes that may still be copied */
    __u16 n_frames; /* of a language */
    __u8 stop_at_hole;
    __u8 ring_full;
};

/* A thread's registers. Its memory comes in n_segments records with the same task and time, which
 * follow it in the ring. Memory that no segment covers is a hole. */
struct raw_capture {
    struct raw_header header;
    __u64 registers[REGISTER_COUNT];
    __u64 stack_pointer;
    __u64 stack_top; /* 0 if unknown */
    /* Of the stack for signal handlers if the thread is on it, else 0. The two above are about
     * the stack that the signal interrupted. */
    __u64 signal_top;
    __u64 thread_pointer;
    __u32 pend; /* 0 for a capture taken at the trigger */
    __u16 flags;
    __u16 n_segments;
    __u8 code[RAW_CODE_SIZE];
    __u8 code_before; /* how much of it comes before the ip */
    struct raw_goroutine goroutine;
    struct raw_queue queue;
    struct capture_progress progress;
};

#define RAW_SEGMENT_MAX 65536

struct raw_segment {
    struct raw_header header;
    __u64 address;
    __u64 length;
    __u8 bytes[];
};

/* An executable mapping. It replaces whatever it overlaps. */
struct raw_mapping {
    struct raw_header header;
    __u64 start;
    __u64 end;
    __u64 offset;
    __u32 file; /* the id of a MESSAGE_FILE, or 0 if no file could be had */
    char path[];
};

struct raw_fork {
    struct raw_header header; /* the new process */
    __u32 parent;
};

#define RAW_LOSS_REASON_SIZE 32

struct raw_lost {
    struct raw_header header;
    __u64 count;
    char reason[RAW_LOSS_REASON_SIZE];
};

struct raw_note {
    struct raw_header header;
    char message[];
};
