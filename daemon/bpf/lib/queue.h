/* Reads which queue a thread is working for, from libdispatch or from <kperf/queue.h>. */
#pragma once

#include "daemon/bpf/lib/memory.h"
#include "daemon/ipc/sampling.h"

/* The C library's table of a thread's TLS blocks, by module id. Its length is the entry before. */
#define DTV_ENTRY_SIZE 16

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, QUEUE_PROCESSES_MAX);
    __type(key, __u32); /* a pid in the daemon's namespace */
    __type(value, struct queue_sources);
} queue_sources SEC(".maps");

/* How libdispatch's TLS block begins. */
struct libdispatch_thread {
    __u32 tid;
    __u64 queue;
};

struct queue_search {
    struct reading reading;
    const struct queue_sources *sources;
};

/* The thread's id as it sees it itself. */
static __always_inline __u32 innermost_tid(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    struct upid *number =
        (struct upid *)((__u64)pid + bpf_core_field_offset(struct pid, numbers) +
                        (__u64)BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid));
    return BPF_CORE_READ(number, nr);
}

/* These two return the queue's address, or 0. The sources can be out of date for a moment after an
 * exec or a dlclose(), so each checks that it has found what it expected. */
static __always_inline __u64 find_libdispatch_queue(struct reading *search, __u64 module,
                                                    const bool remote)
{
    struct task_struct *task = search->task;
    __u64 table = memory_word(search->capture->thread_pointer + ARCH_TLS_DTV, task, remote);
    if (module > memory_word(table - DTV_ENTRY_SIZE, task, remote))
        return 0;
    __u64 block = memory_word(table + module * DTV_ENTRY_SIZE, task, remote);
    struct libdispatch_thread thread = {0};
    memory_read(&thread, sizeof(thread), block, task, remote);
    if (thread.tid != innermost_tid(task))
        return 0;
    search->capture->queue.slot = block + __builtin_offsetof(struct libdispatch_thread, queue);
    return thread.queue;
}

static __always_inline __u64 find_header_queue(struct reading *search, __u64 distance,
                                               const bool remote)
{
    __u64 slot = search->capture->thread_pointer + distance;
    search->capture->queue.slot = slot;
    return memory_word(slot, search->task, remote) == slot ? slot : 0;
}

static __always_inline long queue_search_step(__u64 index, struct reading *search,
                                              const bool remote)
{
    if (index >= QUEUE_SOURCES_MAX)
        return 1;
    const struct queue_source *source = &((struct queue_search *)search)->sources->each[index];
    if (source->kind == QUEUE_SOURCE_NONE)
        return 1;
    __u64 value = memory_word(source->address, search->task, remote);
    if (!value)
        return 0;
    __u64 found = source->kind == QUEUE_SOURCE_HEADER
                      ? find_header_queue(search, value, remote)
                      : find_libdispatch_queue(search, value, remote);
    if (!found)
        return 0;

    struct raw_queue *queue = &search->capture->queue;
    long failed = memory_read(&queue->serial, sizeof(queue->serial), found + source->serial_offset,
                              search->task, remote);
    failed |= memory_read(&queue->label_address, sizeof(queue->label_address),
                          found + source->label_offset, search->task, remote);
    queue->status = failed ? QUEUE_UNREADABLE : QUEUE_READ;
    return 1;
}
READING_STEP(queue_search_step)

/* Copies one byte more than a label may have, which tells a long one from one that just fits. */
static __always_inline enum queue_status read_label(struct raw_queue *queue,
                                                    struct task_struct *task, const bool remote)
{
    __u64 address = queue->label_address;
    if (!address)
        return QUEUE_NULL_LABEL;
    queue->label_length = RAW_QUEUE_LABEL_MAX + 1;
    if (memory_read(queue->label, RAW_QUEUE_LABEL_MAX + 1, address, task, remote) == 0)
        return QUEUE_READ;
    __u64 last = ~address & (ARCH_PAGE_SIZE_MIN - 1);
    if (last >= RAW_QUEUE_LABEL_MAX)
        return QUEUE_UNREADABLE_LABEL;
    /* An older verifier loses that bound if the value is spilled, but it cannot lose a mask. */
    barrier_var(last);
    __u32 to_page_end = (last & (RAW_QUEUE_LABEL_MAX - 1)) + 1;
    if (memory_read(queue->label, to_page_end, address, task, remote) != 0)
        return QUEUE_UNREADABLE_LABEL;
    queue->label_length = to_page_end;
    return QUEUE_READ;
}

static __always_inline void queue_read(struct raw_capture *capture, struct task_struct *task,
                                       const bool remote)
{
    struct raw_queue *queue = &capture->queue;
    __u32 pid = capture->header.thread.pid;
    struct queue_search search = {{capture, task}, bpf_map_lookup_elem(&queue_sources, &pid)};
    queue->slot = 0;
    queue->status = QUEUE_NONE;
    if (!search.sources)
        return;
    READING_LOOP(QUEUE_SOURCES_MAX, queue_search_step, &search, remote);
    if (queue->status == QUEUE_READ)
        queue->status = read_label(queue, task, remote);
}

/* Global, so it is verified once. */
__noinline int queue_read_current(struct raw_capture *capture)
{
    if (capture)
        queue_read(capture, bpf_get_current_task_btf(), false);
    return 0;
}
