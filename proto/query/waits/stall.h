/* A `stall` record, in the form that views keep. */
#pragma once

#include "proto/base/table.h"
#include "proto/query/buckets.h"
#include "proto/query/stream/allowance.h"

enum descriptor_role {
    DESCRIPTOR_ROLE_NONE,
    DESCRIPTOR_ROLE_LISTENING,
    DESCRIPTOR_ROLE_INCOMING,
    DESCRIPTOR_ROLE_OUTGOING,
};

struct stall {
    struct sample_key where; /* its thread and stacks */
    struct record_party waker;
    struct record_party hog;
    const char *syscall; /* these may be null */
    const char *descriptor;
    const char *interrupt; /* that woke it */
    const char *stranger;  /* what the record calls a waker that has no id */
    uint64_t time;         /* its end */
    uint64_t duration;
    uint64_t blocked;
    uint64_t runnable;
    uint8_t role; /* an enum descriptor_role */
    bool is_for_gil;
    bool is_waker_exiting;
    bool began_earlier;
    bool is_unfinished;
    bool is_idle_kernel_thread;

    /* From idle_add_stall(). */
    uint64_t place_key;            /* the same for stalls of one kind at one stack */
    const struct wait_site *site;  /* may be null */
    const struct wait_site *cause; /* where its waker was itself waiting meanwhile, or null */
};

/* RECORD has a thread. The result points into the record's definitions, and into NAMES. With an
 * ALLOWANCE, long names are shortened. */
struct stall stall_read(const struct stream_record *record, struct table *names,
                        const struct allowance *allowance);

/* Whether nothing but the passing of time is known to have ended it. */
bool stall_has_timed_out(const struct stall *stall);
