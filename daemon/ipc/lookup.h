/* How the worker asks for what it needs to name code and may not get for itself: debug files, perf
 * maps and kernel symbols. The request is untrusted, so whoever answers builds each path from a
 * checked name, and hands over only a file of the kind that was asked for. */
#pragma once

#include "daemon/ipc/messages.h"

enum {
    MESSAGE_LOOKUP = MESSAGE_FILES_BASE, /* struct lookup_request */
    MESSAGE_LOOKUP_RESULT,               /* struct lookup_result, with the file if there is one */
};

enum lookup_place {
    LOOKUP_BUILD_ID, /* the name is a build id in hex */
    LOOKUP_BESIDE,   /* for these three, the name is that of a .gnu_debuglink */
    LOOKUP_DOT_DEBUG,
    LOOKUP_GLOBAL_DEBUG,
    LOOKUP_ALTERNATE, /* the name is the path of a file of dwz, or of split DWARF */
    LOOKUP_PERF_MAP,
    LOOKUP_KERNEL_SYMBOL,
    LOOKUP_KALLSYMS,
    LOOKUP_JIT_DUMP,
};

struct lookup_request {
    /* A file's id; the pid for a perf map or a jitdump; the address for a kernel symbol. */
    uint64_t subject;
    uint32_t place;
    uint32_t in_host; /* look under the profiler's root, not the target's */
    char name[];
};

enum lookup_status {
    LOOKUP_FOUND,
    LOOKUP_ABSENT,
    LOOKUP_FORBIDDEN,  /* it is there, and the session's creator may not read it */
    LOOKUP_WRONG_KIND, /* not ELF; for a perf map, not a plain file of the process's user */
    LOOKUP_STALE,      /* a perf map that is older than its process */
    LOOKUP_UNKNOWN,    /* nothing is known about the subject, or nobody answered */
};

#define JIT_PROGRAM_SIZE 64

/* A process that runs JIT code. */
struct jit_process {
    uint64_t start_ticks; /* since boot; it tells apart two processes with one pid */
    char program[JIT_PROGRAM_SIZE];
    bool lacks_stack_flag; /* see struct jit_advice */
    bool writes_map_at_exit;
    bool has_dump;
    uint8_t runtime; /* see jit_advice_for() */
};

struct lookup_result {
    struct jit_process process; /* for a perf map */
    uint64_t status;
    char text[]; /* the path; for a kernel symbol, "name+0xOFFSET/0xSIZE" */
};
