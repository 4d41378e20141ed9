#include "daemon/capturer/perf/buffer.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>

/* In a sample, the time follows the header and the two ids. In any other record it comes last. */
#define SAMPLE_TIME_OFFSET (sizeof(struct perf_event_header) + 2 * sizeof(uint32_t))

struct waiting_record {
    uint64_t time;
    uint64_t arrival;
    struct perf_event_header *record;
    struct perf_consumer consume;
    int cpu;
};

static uint64_t time_of(const struct perf_event_header *record)
{
    uint64_t time = 0;
    size_t offset =
        record->type == PERF_RECORD_SAMPLE ? SAMPLE_TIME_OFFSET : record->size - sizeof(time);
    memcpy(&time, (const char *)record + offset, sizeof(time));
    return time;
}

static void collect(struct perf_buffers *buffers, const struct perf_buffer *buffer)
{
    struct perf_event_mmap_page *page = buffer->page;
    const char *data = (char *)page + page->data_offset;
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = page->data_tail; tail < head;) {
        size_t offset = tail & (page->data_size - 1);
        size_t size = ((const struct perf_event_header *)(data + offset))->size;
        size_t before_wrap = MIN(size, page->data_size - offset);
        struct perf_event_header *copy = xmalloc(size);
        memcpy(copy, data + offset, before_wrap);
        memcpy((char *)copy + before_wrap, data, size - before_wrap);
        *ARRAY_PUSH(buffers->waiting, buffers->n_waiting, buffers->waiting_capacity) =
            (struct waiting_record){time_of(copy), buffers->arrivals++, copy, buffer->consume,
                                    buffer->cpu};
        tail += size;
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static int compare_waiting(const void *left_pointer, const void *right_pointer)
{
    const struct waiting_record *left = left_pointer;
    const struct waiting_record *right = right_pointer;
    return compare_numbers(left->time, right->time)
               ?: compare_numbers(left->arrival, right->arrival);
}

/* A fork is written before its child runs. So once every buffer has been read after time T, no
 * record up to T can concern a process whose fork is still unseen. */
uint64_t perf_buffers_drain(struct perf_buffers *buffers)
{
    uint64_t now = clock_now();
    const struct perf_buffer *buffer;
    LIST_FOREACH (buffer, &buffers->list, link)
        collect(buffers, buffer);
    if (buffers->n_waiting == 0)
        return now;

    qsort(buffers->waiting, buffers->n_waiting, sizeof(*buffers->waiting), compare_waiting);
    size_t done = 0;
    for (; done < buffers->n_waiting && buffers->waiting[done].time <= now; done++) {
        buffers->waiting[done].consume.call(
            buffers->waiting[done].consume.user, buffers->waiting[done].record,
            buffers->waiting[done].time, buffers->waiting[done].cpu);
        free(buffers->waiting[done].record);
    }
    buffers->n_waiting -= done;
    memmove(buffers->waiting, buffers->waiting + done,
            buffers->n_waiting * sizeof(*buffers->waiting));
    return now;
}

static void on_readable(evutil_socket_t fd, short events, void *user)
{
    struct perf_buffers *buffers = user;
    perf_buffers_drain(buffers);
    /* What arrived during that pass has already had its wake-up. */
    if (buffers->n_waiting > 0)
        perf_buffers_drain(buffers);
}

int perf_buffer_open(struct perf_buffers *buffers, struct perf_buffer *buffer, int cpu, int *fd,
                     size_t n_pages, struct perf_consumer consume, struct error *error)
{
    size_t size = (n_pages + 1) * page_size();
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    if (memory == MAP_FAILED)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "cannot map a perf buffer (%s); raise the locked-memory limit (ulimit -l) "
                         "or kernel.perf_event_mlock_kb",
                         strerror(errno));
    *buffer = (struct perf_buffer){
        .cpu = cpu, .fd = take_fd(fd), .page = memory, .mapped_size = size, .consume = consume};
    buffer->watcher =
        event_new(buffers->capturer->loop, buffer->fd, EV_READ | EV_PERSIST, on_readable, buffers);
    event_add(buffer->watcher, NULL);
    LIST_INSERT_HEAD(&buffers->list, buffer, link);
    return 0;
}

int perf_buffer_share(const struct perf_buffer *buffer, int event_fd)
{
    if (!buffer->page)
        return -ENODEV;
    return ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) < 0 ? -errno : 0;
}

void perf_buffer_close(struct perf_buffers *buffers, struct perf_buffer *buffer)
{
    if (!buffer->page)
        return;
    collect(buffers, buffer);
    LIST_REMOVE(buffer, link);
    event_free(buffer->watcher);
    munmap(TAKE(buffer->page), buffer->mapped_size);
    close(buffer->fd);
}

void perf_buffers_stop(struct perf_buffers *buffers)
{
    const struct perf_buffer *buffer;
    LIST_FOREACH (buffer, &buffers->list, link)
        event_del(buffer->watcher);
}
