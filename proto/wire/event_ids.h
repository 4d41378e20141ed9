/* Debug ids: `class << 24 | subclass << 16 | code << 2 | function`. The kernel side includes this
 * file too, so it holds constants only. docs/events.md gives each event's arguments. */
#pragma once

#define DEBUGID_CLASS_MASK 0xff000000U
#define DEBUGID_SUBCLASS_MASK 0xffff0000U
#define DEBUGID_EVENT_MASK 0xfffffffcU
#define DEBUGID_FUNCTION_MASK 0x3U
#define DEBUGID_CODE_MAX 0x3fffU
#define DEBUGID_CODE(debugid) (((debugid) >> 2) & DEBUGID_CODE_MAX)

#define EVENT_ARGUMENTS 4

enum event_function {
    EVENT_NONE,
    EVENT_START,
    EVENT_END,
    EVENT_FUNCTION_COUNT,
};

#define EVENT_IRQ 0x01050000U
#define EVENT_SOFT_IRQ 0x01050004U
#define EVENT_TIMER_FIRED 0x01090000U
#define EVENT_TIMER_SET 0x01090004U
#define EVENT_FAULT 0x01300008U
#define EVENT_SWITCH 0x01400000U
#define EVENT_WAKEUP 0x01400018U
#define EVENT_IDLE 0x01400024U
#define EVENT_CALLBACK_WORK 0x01480000U
#define EVENT_CALLBACK_TIMER 0x01480004U
#define EVENT_CALLBACK_HRTIMER 0x01480008U
#define EVENT_PATH 0x03010090U
#define EVENT_THREAD_NEW 0x07000004U
#define EVENT_EXEC 0x07000008U
#define EVENT_THREAD_EXIT 0x0700000cU
#define EVENT_THREAD_RENAME 0x07010010U
#define EVENT_SIGNPOST 0x210a0000U

/* The code is the syscall's number. */
#define SUBCLASS_SYSCALL 0x040c0000U
#define SUBCLASS_SYSCALL_32 0x040d0000U
#define SUBCLASS_SYSCALL_MASK 0xfffe0000U

#define CLASS_THREAD 0x07000000U /* programs may not emit it */
#define CLASS_PROGRAM 0x21000000U
#define CLASS_PROFILER 0x25000000U /* never triggers */
/* The subclass is an enum event_kind, and a session numbers its probes as it first meets them. */
#define CLASS_PROBE 0xfe000000U

enum event_kind {
    EVENT_KIND_DEBUGID,
    EVENT_KIND_UPROBE,
    EVENT_KIND_USDT,
    EVENT_KIND_TRACEPOINT,
    EVENT_KIND_COUNTER,
    EVENT_KIND_WATCH,
    EVENT_KIND_COUNT,
};

/* Why a thread left its CPU. */
enum switch_reason {
    SWITCH_PREEMPTED, /* it is still runnable */
    SWITCH_SLEEP,
    SWITCH_UNINTERRUPTIBLE,
    SWITCH_STOPPED,
    SWITCH_EXITED,
    SWITCH_REASON_COUNT,
};
