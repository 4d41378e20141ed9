#include "daemon/worker/intake/order.h"

#include "proto/base/memory.h"

#include <sys/param.h>

struct order_entry {
    uint64_t time;
    const struct raw_header *record;
    struct capture *capture;
    uint64_t position;
    uint32_t size;
    uint32_t task;
};

/* Records of one thread at one time keep their order, with no other thread's between them. */
static bool is_before(const struct order_entry *left, const struct order_entry *right)
{
    return left->time != right->time ? left->time < right->time : left->task < right->task;
}

static bool is_whole(const struct capture *capture)
{
    return !capture || capture->n_segments == capture->raw->n_segments;
}

/* A segment whose capture was discarded finds none. */
static bool attach_segment(struct order_queue *queue, const struct raw_segment *segment)
{
    for (size_t i = queue->count; i-- > 0 && queue->entries[i].time >= segment->header.time;) {
        const struct order_entry *entry = &queue->entries[i];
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

void order_add(struct order *order, const struct raw_header *record, size_t size, uint64_t position)
{
    struct order_queue *queue = position == ORDER_ON_HEAP ? &order->from_socket : &order->from_ring;
    if (record->kind == RAW_SEGMENT) {
        if (!attach_segment(queue, (const struct raw_segment *)record) && position == ORDER_ON_HEAP)
            free((void *)record);
        return;
    }

    struct order_entry entry = {.time = record->time,
                                .record = record,
                                .position = position,
                                .size = size,
                                .task = record->task};
    if (record->kind == RAW_CAPTURE)
        entry.capture = capture_new((const struct raw_capture *)record);
    struct order_entry *slot = ARRAY_PUSH(queue->entries, queue->count, queue->capacity);
    for (; slot > queue->entries && is_before(&entry, slot - 1); slot--)
        *slot = slot[-1];
    *slot = entry;
}

static void entry_done(const struct order_entry *entry)
{
    if (entry->position == ORDER_ON_HEAP) {
        for (size_t i = 0; entry->capture && i < entry->capture->n_segments; i++)
            free((void *)entry->capture->segments[i]);
        free((void *)entry->record);
    }
    free(entry->capture);
}

static struct order_queue *queue_with_oldest(struct order *order)
{
    if (order->from_socket.released == order->from_socket.count)
        return order->from_ring.released == order->from_ring.count ? NULL : &order->from_ring;
    if (order->from_ring.released == order->from_ring.count)
        return &order->from_socket;
    return is_before(&order->from_ring.entries[order->from_ring.released],
                     &order->from_socket.entries[order->from_socket.released])
               ? &order->from_ring
               : &order->from_socket;
}

static void drop_released(struct order_queue *queue)
{
    if (queue->released == 0)
        return;
    queue->count -= queue->released;
    memmove(queue->entries, queue->entries + queue->released,
            queue->count * sizeof(struct order_entry));
    queue->released = 0;
}

uint64_t order_release(struct order *order, uint64_t watermark, order_consumer *consume, void *user)
{
    for (struct order_queue *queue; (queue = queue_with_oldest(order)); queue->released++) {
        const struct order_entry *entry = &queue->entries[queue->released];
        if (entry->time > watermark || (!is_whole(entry->capture) && watermark != UINT64_MAX)) {
            watermark = MIN(watermark, entry->time - 1);
            break;
        }
        consume(user, entry->record, entry->size, entry->capture);
        entry_done(entry);
    }
    drop_released(&order->from_ring);
    drop_released(&order->from_socket);
    return watermark;
}

uint64_t order_oldest_position(struct order *order)
{
    uint64_t oldest = ORDER_ON_HEAP;
    ARRAY_FOREACH (entry, order->from_ring.entries, order->from_ring.count)
        oldest = MIN(oldest, entry->position);
    return oldest;
}
