/* perf's ring buffers. All of them are read together, so their records are acted on in one order
 * of time, whichever CPU wrote them. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/perf/open.h"

#include <stdint.h>
#include <sys/queue.h>

/* The sample_type of an event that writes to a buffer starts with these, has no other member that
 * sample_id_all would add, and the event has sample_id_all. */
#define PERF_BUFFER_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct perf_consumer {
    void (*call)(void *user, const struct perf_event_header *record, uint64_t time, int cpu);
    void *user;
};

struct perf_buffer {
    LIST_ENTRY(perf_buffer) link;
    int cpu;
    int fd;
    struct perf_event_mmap_page *page; /* null while it is closed */
    size_t mapped_size;
    struct event *watcher;
    struct perf_consumer consume;
};

struct perf_buffers {
    struct capturer *capturer;
    LIST_HEAD(, perf_buffer) list;
    struct waiting_record *waiting;
    size_t n_waiting, waiting_capacity;
    uint64_t arrivals;
};

/* Maps N_PAGES, a power of two, of the event FD, and takes that over if it succeeds. */
int perf_buffer_open(struct perf_buffers *buffers, struct perf_buffer *buffer, int cpu, int *fd,
                     size_t n_pages, struct perf_consumer consume, struct error *error);
/* Sends the records of another event, on the same CPU, to BUFFER. */
int perf_buffer_share(const struct perf_buffer *buffer, int event_fd);
/* Its records are still acted on at the next drain. */
void perf_buffer_close(struct perf_buffers *buffers, struct perf_buffer *buffer);

/* Acts on all records up to the time that it returns. */
uint64_t perf_buffers_drain(struct perf_buffers *buffers);
/* No buffer is drained any more because it fills. */
void perf_buffers_stop(struct perf_buffers *buffers);

struct perf_task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct perf_comm_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char comm[];
};

struct perf_lost_record {
    struct perf_event_header header;
    uint64_t id, count;
};
