/* What the kernel side is told about a process's runtime, and what it copies for it. It follows
 * pointers and judges nothing: the worker checks all that it gets. */
#pragma once

#include "daemon/ipc/raw.h"

#define RUNTIME_PROCESSES_MAX 4096
/* Of one stack. */
#define RUNTIME_FRAMES_MAX USER_DEPTH_DEFAULT

enum python_part {
    PYTHON_NAME,
    PYTHON_FILE,
    PYTHON_LINES,
    PYTHON_TYPE,
    PYTHON_CODE,
    PYTHON_PART_COUNT,
};

/* Every object has its type here, and a string or bytes its length. */
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_OBJECT_LENGTH 16
#define PYTHON_STRING_STATE 32
#define PYTHON_BYTES_DATA 32
/* As much of a code object or a type as is of use. */
#define PYTHON_HEAD_BYTES 80

/* Offsets in CPython's structures. */
struct python_layout {
    __u8 thread_id;
    __u8 thread_frame;
    __u8 has_c_frames; /* thread_frame leads to a structure on the C stack, with the frame at: */
    __u8 c_frame_frame;
    __u8 c_frame_previous; /* 0 unless that structure is what marks a call of the evaluator */
    __u8 frame_previous;
    __u8 frame_code;
    __u8 frame_position;
    __u8 frame_entry; /* a byte that is at least entry_min in the first frame of such a call */
    __u8 entry_min;   /* 0 if there is none, and then the position is a number, not a pointer */
    __u8 code_parts[PYTHON_LINES + 1];
    __u8 has_versions; /* each code object has a number that is not used again */
    __u8 ascii_data;
    __u8 unicode_data;
};

/* A string has 1, 2 or 4 bytes for each character. STATE is its word of flags. */
static inline __u32 python_string_width(__u64 state)
{
    return state >> 2 & 7;
}

static inline __u32 python_string_data(const struct python_layout *layout, __u64 state)
{
    return state & 0x40 ? layout->ascii_data : layout->unicode_data;
}

/* From the frame pointer of a JavaScript frame. */
#define V8_FRAME_CONTEXT (-8)
#define V8_FRAME_FUNCTION (-16)
/* A pointer to an object is its address plus this. Any even word is a number. */
#define V8_OBJECT_TAG 1
/* Each of these is the upper half of a word: a script's id, and, counted from a function's pointer
 * to its script, its number among that script's functions. */
#define V8_SCRIPT_ID 64
#define V8_SHARED_NUMBER_FROM_SCRIPT 16

/* Offsets in V8's structures. */
struct v8_layout {
    __u8 function_shared;
    __u8 shared_script;
};

/* Of those two words. It tells a function from any that is later given its memory; 0 if unknown. */
static inline __u32 v8_stamp(__u64 script_id, __u64 number)
{
    return script_id >> 32 ? (script_id >> 32) * 0x9e3779b1 + (number >> 32) : 0;
}

struct kernel_runtime_key {
    __u32 pid; /* in the daemon's namespace */
    __u32 language;
};

struct kernel_runtime {
    __u64 program; /* tells the process's programs apart; 0 until the kernel side first looks */
    union {
        struct python_layout python;
        struct v8_layout v8;
    };
    __u64 gil;         /* Python's global lock, once a thread has waited for it */
    __u64 stalled_tid; /* a thread that has waited long enough to be owed the holder's stack */
    __u64 released_at;
    struct raw_thread releaser;
};

/* No memory has this address. A segment that claims it, plus a language, holds some frames. */
#define RUNTIME_SEGMENT_FRAMES 32
#define RUNTIME_SEGMENT_ADDRESS 0x9000000000000000ULL

struct raw_runtime_frame {
    __u64 code;     /* the key of an excerpt, or an address; 0 for none */
    __u64 anchor;   /* where the native frame that runs it has a mark on the stack; may be 0 */
    __u32 position; /* for V8, the function's stamp */
    __u32 is_outermost;
};

enum {
    RAW_EXCERPT = RAW_RUNTIMES_BASE,
};

/* An excerpt is sent again once in each such period in which it is used. */
#define EXCERPT_PERIOD_BITS 33
#define EXCERPT_PARTS_MAX PYTHON_PART_COUNT
#define EXCERPT_PART_BYTES_MAX 65536

/* A part of an excerpt: memory that many captures refer to, and that is therefore copied once. */
struct raw_excerpt {
    struct raw_header header;
    __u64 key;
    __u32 part;
    __u32 length;
    __u8 bytes[];
};
