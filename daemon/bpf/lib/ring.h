/* The session's settings, and the ring that carries raw records to the worker. */
#pragma once

#include "daemon/bpf/lib/kernel.h"
#include "daemon/ipc/settings.h"

/* The capturer sets these before a load, and the verifier passes over what they rule out. Left as
 * they are, they rule out nothing. */
const volatile bool is_restricted = true; /* the creator may see only their own processes */
const volatile bool may_target_cgroup = true;
const volatile bool can_read_counters = true;

struct kernel_settings settings;
__u64 losses[LOSS_COUNT];
__u64 last_wake_position;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, ARCH_PAGE_SIZE_MIN); /* the capturer sets the size */
} ring SEC(".maps");

static __always_inline void count_loss(enum loss loss)
{
    __sync_fetch_and_add(&losses[loss], 1);
}

/* The worker looks on its own many times a second, so it is woken only by volume. */
static __always_inline void ring_submit(void *record)
{
    __u64 position = bpf_ringbuf_query(&ring, BPF_RB_PROD_POS) >> (settings.wake_shift & 63);
    __u64 flags = BPF_RB_NO_WAKEUP;
    if (position != last_wake_position) {
        last_wake_position = position;
        flags = BPF_RB_FORCE_WAKEUP;
    }
    bpf_ringbuf_submit(record, flags);
}

static __always_inline void ring_discard(void *record)
{
    bpf_ringbuf_discard(record, BPF_RB_NO_WAKEUP);
}
