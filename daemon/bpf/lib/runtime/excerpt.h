/* Sends memory that many captures refer to, the first time that one does. */
#pragma once

#include "daemon/bpf/lib/memory.h"
#include "daemon/ipc/runtimes.h"

/* An excerpt is dated this much earlier, to come before the captures of other CPUs too. */
#define EXCERPT_LEAD 1000000

static __always_inline __u64 excerpt_mix(__u64 key, __u64 word)
{
    key = (key ^ word) * 0x9e3779b97f4a7c15ULL;
    return key ^ key >> 29;
}

/* To be kept once all parts are in the ring. They are due again when it no longer matches. */
static __always_inline __u64 excerpt_stamp(const struct raw_capture *capture, __u64 key)
{
    return key ^ capture->header.time >> EXCERPT_PERIOD_BITS;
}

static __always_inline bool excerpt_send_sized(struct reading *reading, __u64 key, __u32 part,
                                               __u64 address, __u64 length, const __u64 size_class,
                                               const bool remote)
{
    struct raw_capture *capture = reading->capture;
    struct raw_excerpt *excerpt = bpf_ringbuf_reserve(&ring, sizeof(*excerpt) + size_class, 0);
    if (!excerpt) {
        capture->progress.ring_full = true;
        return false;
    }
    barrier_var(length);
    if (length > size_class ||
        memory_read(excerpt->bytes, length, address, reading->task, remote)) {
        ring_discard(excerpt);
        return false;
    }
    excerpt->header.time = capture->header.time - EXCERPT_LEAD;
    excerpt->header.kind = RAW_EXCERPT;
    excerpt->header.task = capture->header.task;
    excerpt->key = key;
    excerpt->part = part;
    excerpt->length = length;
    bpf_ringbuf_submit(excerpt, BPF_RB_NO_WAKEUP);
    return true;
}

/* It is paid for from the capture's budget. False if it is worth trying again. */
static __always_inline bool excerpt_send(struct reading *reading, __u64 key, __u32 part,
                                         __u64 address, __u64 length, const bool remote)
{
    struct capture_progress *progress = &reading->capture->progress;
    if (length > EXCERPT_PART_BYTES_MAX)
        return true;
    __u32 size_class = length <= 256 ? 256 : length <= 4096 ? 4096 : EXCERPT_PART_BYTES_MAX;
    if (progress->budget < size_class)
        return false;
    progress->budget -= size_class;
    if (length <= 256)
        return excerpt_send_sized(reading, key, part, address, length, 256, remote);
    if (length <= 4096)
        return excerpt_send_sized(reading, key, part, address, length, 4096, remote);
    return excerpt_send_sized(reading, key, part, address, length, EXCERPT_PART_BYTES_MAX, remote);
}
