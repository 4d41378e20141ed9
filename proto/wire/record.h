/* A record of the stream, with its references followed. */
#pragma once

#include "proto/base/json/span.h"
#include "proto/wire/format.h"
#include "proto/wire/stack.h"

struct stream_thread {
    uint32_t pid;
    uint32_t tid;
    const char *comm;
    const char *process; /* the name of its main thread */
    uint32_t tenant;     /* tells apart processes that had the same pid, as far as that is known */
};

static inline uint64_t thread_key(const struct stream_thread *thread)
{
    return (uint64_t)thread->pid << 32 | thread->tid;
}

/* Another thread that a record names. Either may be null. */
struct record_party {
    const struct stream_thread *thread;
    const struct stream_stack *ustack;
};

struct stream_record {
    enum record_type type;
    struct span json; /* the whole record, for span_member() */
    uint64_t time;
    const struct stream_thread *thread; /* these three are null where the record has none */
    const struct stream_stack *ustack;
    const struct stream_stack *kstack;
    const struct stream_stack *whole_ustack; /* whichever frames a view shows */
    struct record_party waker;               /* these two of a stall */
    struct record_party hog;
    uint64_t weight;
    enum trigger trigger; /* TRIGGER_COUNT if absent or unknown */
    /* A sample that is known to have no "off_cpu", "dispatch", "no_ustack" or "weighs". */
    bool lacks_details;
};
