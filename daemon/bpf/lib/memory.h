/* Copies ranges of a thread's memory into the ring as segments, leaving out what is unreadable. */
#pragma once

#include "daemon/bpf/lib/ring.h"

/* How many unreadable pages a copy may step over. */
#define COPY_HOLES_MAX 512
#define USER_ADDRESS_MIN 0x10000UL
#define USER_ADDRESS_MAX (1UL << 47)

/* How much is copied of a stack whose top, or whose live part, is not known. */
#define UNKNOWN_STACK_BYTES 65536UL
/* With a large stack_bytes, the first gets this share of it. */
#define UNKNOWN_STACK_DIVISOR 8

/* What a loop over a thread's memory is given. Since Linux 6.7 the verifier walks a loop's body
 * again for each value that it can work out for a number on the stack. It knows nothing of what is
 * in the ring, so the numbers that change are in the capture, and every turn looks the same. */
struct reading {
    struct raw_capture *capture;
    struct task_struct *task;
};

/* Defines the two bodies that READING_LOOP() chooses between. STEP returns 1 to end the loop. */
#define READING_STEP(step)                                           \
    static long step##_current(__u64 index, struct reading *reading) \
    {                                                                \
        return step(index, reading, false);                          \
    }                                                                \
    static long step##_remote(__u64 index, struct reading *reading)  \
    {                                                                \
        return step(index, reading, true);                           \
    }

/* REMOTE is for a thread that is not the current one; only a sleepable program can read those. */
#define READING_LOOP(turns, step, reading, remote) \
    bpf_loop(turns, (remote) ? (void *)step##_remote : (void *)step##_current, reading, 0)

static __always_inline long memory_read(void *to, __u32 size, __u64 from, struct task_struct *task,
                                        const bool remote)
{
    if (remote)
        return bpf_copy_from_user_task(to, size, (void *)from, task, 0);
    return bpf_probe_read_user(to, size, (void *)from);
}

/* A fault is slow, so what cannot be a pointer is not followed. Global, so that the verifier does
 * not multiply its branches by those of each other read. */
__noinline __u64 memory_word_current(__u64 address)
{
    __u64 word = 0;
    if (address >= USER_ADDRESS_MIN && address < USER_ADDRESS_MAX && address % sizeof(word) == 0)
        bpf_probe_read_user(&word, sizeof(word), (void *)address);
    return word;
}

/* A word of user memory, or 0. */
static __always_inline __u64 memory_word(__u64 address, struct task_struct *task, const bool remote)
{
    if (!remote)
        return memory_word_current(address);
    __u64 word = 0;
    memory_read(&word, sizeof(word), address, task, true);
    return word;
}

/* A segment of CAPTURE with room for SIZE bytes, for segment_submit() or ring_discard(). */
static __always_inline struct raw_segment *segment_reserve(struct raw_capture *capture,
                                                           const __u64 size)
{
    struct raw_segment *segment = bpf_ringbuf_reserve(&ring, sizeof(*segment) + size, 0);
    if (!segment)
        capture->progress.ring_full = true;
    return segment;
}

static __always_inline void segment_submit(struct raw_segment *segment, struct raw_capture *capture,
                                           __u64 address, __u64 length)
{
    segment->header.time = capture->header.time;
    segment->header.kind = RAW_SEGMENT;
    segment->header.task = capture->header.task;
    segment->address = address;
    segment->length = length;
    bpf_ringbuf_submit(segment, BPF_RB_NO_WAKEUP);
    capture->n_segments++;
}

/* The verifier needs a constant size for each reservation, so there are size classes. */
static __always_inline long copy_segment(struct reading *reading, __u64 length,
                                         const __u64 size_class, const bool remote)
{
    struct raw_capture *capture = reading->capture;
    struct raw_segment *segment = segment_reserve(capture, size_class);
    if (!segment)
        return -1;
    barrier_var(length);
    if (length > size_class ||
        memory_read(segment->bytes, length, capture->progress.at, reading->task, remote)) {
        ring_discard(segment);
        return -1;
    }
    segment_submit(segment, capture, capture->progress.at, length);
    return 0;
}

static __always_inline long copy_in_class(struct reading *reading, __u64 length, const bool remote)
{
    if (length <= 512)
        return copy_segment(reading, length, 512, remote);
    if (length <= 1536)
        return copy_segment(reading, length, 1536, remote);
    if (length <= 4096)
        return copy_segment(reading, length, 4096, remote);
    if (length <= 8192)
        return copy_segment(reading, length, 8192, remote);
    if (length <= 16384)
        return copy_segment(reading, length, 16384, remote);
    if (length <= 32768)
        return copy_segment(reading, length, 32768, remote);
    return copy_segment(reading, length, RAW_SEGMENT_MAX, remote);
}

static __always_inline bool copy_is_waiting(const struct capture_progress *copy)
{
    return copy->waiting[0].start | copy->waiting[1].start;
}

static __always_inline void copy_begin_range(struct capture_progress *copy,
                                             struct memory_range range)
{
    copy->at = range.start;
    copy->end = range.end;
    copy->by_page_until = 0;
    copy->stop_at_hole = range.start && !range.end;
    __u64 share = settings.stack_bytes / UNKNOWN_STACK_DIVISOR;
    if (copy->stop_at_hole)
        copy->end = range.start + (share > UNKNOWN_STACK_BYTES ? share : UNKNOWN_STACK_BYTES);
}

static __always_inline long copy_step(__u64 index, struct reading *reading, const bool remote)
{
    struct capture_progress *copy = &reading->capture->progress;
    if (copy->budget == 0 || copy->ring_full)
        return 1;
    if (copy->at >= copy->end) {
        if (!copy_is_waiting(copy))
            return 1;
        copy_begin_range(copy, copy->waiting[0]);
        copy->waiting[0] = copy->waiting[1];
        copy->waiting[1] = (struct memory_range){0};
        return 0;
    }
    __u64 to_page_end = ARCH_PAGE_SIZE_MIN - (copy->at & (ARCH_PAGE_SIZE_MIN - 1));
    __u64 length = copy->at < copy->by_page_until ? to_page_end : RAW_SEGMENT_MAX;
    if (length > copy->end - copy->at)
        length = copy->end - copy->at;
    if (length > copy->budget)
        length = copy->budget;

    if (copy_in_class(reading, length, remote) == 0) {
        copy->budget -= length;
    } else if (length > to_page_end) {
        copy->by_page_until = copy->at + length;
        return 0;
    } else if (copy->stop_at_hole && length > ARCH_RED_ZONE) {
        copy->end = copy->at;
        copy->stop_at_hole = false;
        return 0;
    }
    copy->at += length;
    return 0;
}
READING_STEP(copy_step)

/* Copies the range that was begun and those that wait, and returns whether it got to the end. They
 * share one loop, because the verifier's time grows with each. */
static __always_inline bool memory_copy_ranges(struct reading *reading, const bool remote)
{
    const struct capture_progress *copy = &reading->capture->progress;
    READING_LOOP(2 * (copy->budget / ARCH_PAGE_SIZE_MIN) + COPY_HOLES_MAX, copy_step, reading,
                 remote);
    return copy->at >= copy->end && !copy->stop_at_hole && !copy_is_waiting(copy);
}
