#include "daemon/capture/perf/sideband.h"

#include "daemon/capture/feed.h"
#include "daemon/capture/perf/cpus.h"
#include "daemon/capture/tracker.h"
#include "proto/util/buffer.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#define BUFFER_PAGES 128
#define BUFFER_PAGES_MIN 8

struct cpu_buffer {
    int fd;
    struct perf_event_mmap_page *page; /* null until it is opened */
    size_t mapped_size;
    struct event *watcher;
};

struct waiting_record {
    uint64_t time;
    uint64_t arrival;
    struct perf_event_header *record;
};

static struct cpu_buffer *buffers;
static struct waiting_record *waiting;
static size_t n_waiting;
static size_t waiting_capacity;

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct mmap2_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
};

static void on_mmap(const struct mmap2_record *record, uint64_t time)
{
    struct tracked_mapping mapping = {
        .time = time,
        .pid = record->pid,
        .file = {.start = record->address,
                 .end = record->address + record->length,
                 .offset = record->offset,
                 .device = makedev(record->major, record->minor),
                 .inode = record->inode,
                 .path = record->path},
    };
    tracker_on_mapping(&mapping);
}

static void on_throttle(uint64_t time)
{
    static bool explained;
    if (!explained)
        feed_note("the kernel throttled a timer, so samples are missing; lower the rate, or raise "
                  "kernel.perf_event_max_sample_rate");
    explained = true;
    feed_lost(time, 1, "throttled");
}

static void act_on(const struct perf_event_header *record, uint64_t time)
{
    const struct task_record *task = (const struct task_record *)record;
    switch (record->type) {
    case PERF_RECORD_FORK:
        if (task->pid != task->parent_pid && task->pid != 0)
            tracker_on_fork(time, (pid_t)task->parent_pid, (pid_t)task->pid);
        break;
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            tracker_on_exec(time, (pid_t)task->pid);
        break;
    case PERF_RECORD_MMAP2:
        on_mmap((const struct mmap2_record *)record, time);
        break;
    case PERF_RECORD_EXIT:
        tracker_on_thread_exit(time, (pid_t)task->pid, (pid_t)task->tid);
        break;
    case PERF_RECORD_LOST:
        feed_lost(time, ((const struct lost_record *)record)->count, "process_events");
        tracker_rescan(time);
        break;
    case PERF_RECORD_THROTTLE:
        on_throttle(time);
        break;
    default:
        break;
    }
}

static void collect(struct perf_event_mmap_page *page)
{
    static uint64_t arrivals;
    const char *data = (char *)page + page->data_offset;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = page->data_tail; tail < head;) {
        size_t offset = tail & (page->data_size - 1);
        size_t size = ((const struct perf_event_header *)(data + offset))->size;
        size_t before_wrap = MIN(size, page->data_size - offset);
        char *copy = xmalloc(size);
        memcpy(copy, data + offset, before_wrap);
        memcpy(copy + before_wrap, data, size - before_wrap);

        struct waiting_record *entry = ARRAY_PUSH(waiting, n_waiting, waiting_capacity);
        *entry = (struct waiting_record){.arrival = arrivals++, .record = (void *)copy};
        memcpy(&entry->time, copy + size - sizeof(entry->time), sizeof(entry->time));
        tail += size;
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_waiting(const void *left_pointer, const void *right_pointer)
{
    const struct waiting_record *left = left_pointer;
    const struct waiting_record *right = right_pointer;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    return left->arrival < right->arrival ? -1 : 1;
}

/* A fork is written before its child runs. So once every buffer has been read after time T, no
 * record up to T can concern a process whose fork is still unseen. */
uint64_t sideband_drain(void)
{
    uint64_t now = clock_now();
    for (int cpu = 0; buffers && cpu < cpus_possible(); cpu++)
        if (buffers[cpu].page)
            collect(buffers[cpu].page);
    if (n_waiting == 0)
        return now;

    qsort(waiting, n_waiting, sizeof(*waiting), compare_waiting);
    size_t done = 0;
    for (; done < n_waiting && waiting[done].time <= now; done++) {
        act_on(waiting[done].record, waiting[done].time);
        free(waiting[done].record);
    }
    n_waiting -= done;
    memmove(waiting, waiting + done, n_waiting * sizeof(*waiting));
    return now;
}

static void on_readable(evutil_socket_t fd, short events, void *unused)
{
    sideband_drain();
    /* What arrived during that pass has already had its wake-up. */
    if (n_waiting > 0)
        sideband_drain();
}

static void close_buffer(struct cpu_buffer *buffer)
{
    if (!buffer->page)
        return;
    collect(buffer->page);
    event_free(buffer->watcher);
    munmap(TAKE(buffer->page), buffer->mapped_size);
    close(buffer->fd);
}

static int map_buffer(struct cpu_buffer *buffer, int fd, struct error *error)
{
    for (size_t pages = BUFFER_PAGES; pages >= BUFFER_PAGES_MIN; pages /= 2) {
        buffer->mapped_size = (pages + 1) * ARCH_PAGE_SIZE;
        void *memory = mmap(NULL, buffer->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory != MAP_FAILED) {
            buffer->page = memory;
            return 0;
        }
    }
    return error_set(error, ERROR_LIMIT_EXCEEDED,
                     "cannot map a perf buffer (%s); raise the locked-memory limit (ulimit -l) or "
                     "kernel.perf_event_mlock_kb",
                     strerror(errno));
}

static int open_buffer(int cpu, void *unused, struct error *error)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = SIDEBAND_SAMPLE_TYPE,
        .sample_id_all = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    struct cpu_buffer *buffer = &buffers[cpu];
    close_buffer(buffer);
    AUTO_CLOSE int fd = perf_open(&attr, -1, cpu, error);
    if (fd < 0 || map_buffer(buffer, fd, error) < 0)
        return error_code(error);
    buffer->fd = take_fd(&fd);
    buffer->watcher = event_new(capturer.loop, buffer->fd, EV_READ | EV_PERSIST, on_readable, NULL);
    event_add(buffer->watcher, NULL);
    return 0;
}

int sideband_start(struct error *error)
{
    buffers = xcalloc(cpus_possible(), sizeof(*buffers));
    return cpus_add(open_buffer, NULL, error);
}

void sideband_share(int event_fd, int cpu)
{
    if (buffers && buffers[cpu].page)
        ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, buffers[cpu].fd);
}

void sideband_stop(void)
{
    cpus_remove(open_buffer, NULL);
    for (int cpu = 0; buffers && cpu < cpus_possible(); cpu++)
        if (buffers[cpu].page)
            event_del(buffers[cpu].watcher);
}
