#include "daemon/worker/intake/order.h"

#include "proto/base/memory.h"

#include <sys/param.h>

struct entry {
    uint64_t time;
    const struct raw_header *record;
    struct capture *capture;
    uint64_t position;
    uint32_t size;
    uint32_t task;
};

/* Each source is nearly in order already, so each has a queue kept by insertion, and they merge. */
struct queue {
    struct entry *entries;
    size_t count;
    size_t capacity;
    size_t released;
};

static struct queue from_ring;
static struct queue from_socket;

/* Records of one thread at one time keep their order, with no other thread's between them. */
static bool is_before(const struct entry *left, const struct entry *right)
{
    return left->time != right->time ? left->time < right->time : left->task < right->task;
}

static bool is_whole(const struct capture *capture)
{
    return !capture || capture->n_segments == capture->raw->n_segments;
}

/* A segment whose capture was discarded finds none. */
static bool attach_segment(struct queue *queue, const struct raw_segment *segment)
{
    for (size_t i = queue->count; i-- > 0 && queue->entries[i].time >= segment->header.time;) {
        const struct entry *entry = &queue->entries[i];
        if (entry->time == segment->header.time && entry->task == segment->header.task &&
            !is_whole(entry->capture)) {
            entry->capture->segments[entry->capture->n_segments++] = segment;
            return true;
        }
    }
    return false;
}

static struct capture *capture_new(const struct raw_capture *raw)
{
    struct capture *capture =
        xmalloc(sizeof(*capture) + raw->n_segments * sizeof(struct raw_segment *));
    capture->raw = raw;
    capture->n_segments = 0;
    return capture;
}

void order_add(const struct raw_header *record, size_t size, uint64_t position)
{
    struct queue *queue = position == ORDER_ON_HEAP ? &from_socket : &from_ring;
    if (record->kind == RAW_SEGMENT) {
        if (!attach_segment(queue, (const struct raw_segment *)record) && position == ORDER_ON_HEAP)
            free((void *)record);
        return;
    }

    struct entry entry = {.time = record->time,
                          .record = record,
                          .position = position,
                          .size = size,
                          .task = record->task};
    if (record->kind == RAW_CAPTURE)
        entry.capture = capture_new((const struct raw_capture *)record);
    struct entry *slot = ARRAY_PUSH(queue->entries, queue->count, queue->capacity);
    for (; slot > queue->entries && is_before(&entry, slot - 1); slot--)
        *slot = slot[-1];
    *slot = entry;
}

static void entry_done(const struct entry *entry)
{
    if (entry->position == ORDER_ON_HEAP) {
        for (size_t i = 0; entry->capture && i < entry->capture->n_segments; i++)
            free((void *)entry->capture->segments[i]);
        free((void *)entry->record);
    }
    free(entry->capture);
}

static struct queue *queue_with_oldest(void)
{
    if (from_socket.released == from_socket.count)
        return from_ring.released == from_ring.count ? NULL : &from_ring;
    if (from_ring.released == from_ring.count)
        return &from_socket;
    return is_before(&from_ring.entries[from_ring.released],
                     &from_socket.entries[from_socket.released])
               ? &from_ring
               : &from_socket;
}

static void drop_released(struct queue *queue)
{
    if (queue->released == 0)
        return;
    queue->count -= queue->released;
    memmove(queue->entries, queue->entries + queue->released, queue->count * sizeof(struct entry));
    queue->released = 0;
}

void order_release(uint64_t watermark, order_consumer *consume)
{
    for (struct queue *queue; (queue = queue_with_oldest()); queue->released++) {
        const struct entry *entry = &queue->entries[queue->released];
        if (entry->time > watermark || (!is_whole(entry->capture) && watermark != UINT64_MAX))
            break;
        consume(entry->record, entry->size, entry->capture);
        entry_done(entry);
    }
    drop_released(&from_ring);
    drop_released(&from_socket);
}

uint64_t order_oldest_position(void)
{
    uint64_t oldest = ORDER_ON_HEAP;
    ARRAY_FOREACH (entry, from_ring.entries, from_ring.count)
        oldest = MIN(oldest, entry->position);
    return oldest;
}
