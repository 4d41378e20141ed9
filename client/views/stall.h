/* A stall record, kept until the end of the stream so that its frames have their final names. */
#pragma once

#include "proto/query/profile.h"
#include "proto/query/stream/decoder.h"

struct stall {
    struct sample_key where; /* its thread and stacks */
    struct sample_key waker; /* the same, each null if unknown */
    const struct stream_thread *hog;
    char *syscall; /* these two may be null */
    char *interrupt;
    bool is_for_gil;
    uint64_t time; /* its end */
    uint64_t duration;
    uint64_t blocked;
    uint64_t runnable;
};

struct stalls {
    struct stall *items;
    size_t count, capacity;
};

/* Keeps RECORD if it is a stall of a known thread. DECODER must be DECODER_KEEP. */
void stalls_keep(struct stalls *stalls, const struct decoder *decoder,
                 const struct stream_record *record);
void stalls_done(struct stalls *stalls);
#define AUTO_STALLS CLEANUP(stalls_done)

/* Writes "blocked", "runnable", and where known "syscall", "lock", "waker" and "hog", the last as
 * text. */
void stall_put_facts(struct buffer *out, const struct stall *stall);
