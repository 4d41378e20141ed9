#include "daemon/worker/intake/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "proto/base/memory.h"

#define SCAN_FRACTION 16
#define PREFETCH_DISTANCE (4 * KIB)
#define FINAL_WAIT_MS 1000
/* Generous: the largest are a segment and an excerpt, with their headers. */
#define RECORD_BYTES_MAX ((size_t)4 * RAW_SEGMENT_MAX)

int ring_open(struct ring *ring, int fd, size_t size)
{
    void *consumer = mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (consumer == MAP_FAILED)
        return -errno;
    /* The kernel offers the data twice in a row, so a record that wraps is still contiguous. Each
     * page takes time to map, so of the second copy this takes only what a record can reach. */
    size_t length = page_size() + size + MIN(size, RECORD_BYTES_MAX);
    char *producer = mmap(NULL, length, PROT_READ, MAP_SHARED, fd, page_size());
    if (producer == MAP_FAILED)
        return -errno;
    ring->consumer = consumer;
    ring->producer = (const uint64_t *)producer;
    ring->data = producer + page_size();
    ring->size = size;
    return 0;
}

/* Each record's place depends on the size of the one before, so without this a scan of small
 * records waits for memory at every one. */
static void prefetch_after(const char *slot, size_t size)
{
    for (size_t offset = 0; offset < size && size < PREFETCH_DISTANCE; offset += ARCH_CACHE_LINE)
        __builtin_prefetch(slot + PREFETCH_DISTANCE + offset);
}

enum ring_progress ring_scan(struct ring *ring, uint64_t *newest)
{
    uint64_t end = ring->data ? __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE) : 0;
    uint64_t pause = ring->scanned + ring->size / SCAN_FRACTION;
    *newest = ring->newest;
    while (ring->scanned < end) {
        if (ring->scanned >= pause)
            return RING_MORE;
        const char *slot = ring->data + (ring->scanned & (ring->size - 1));
        uint32_t word = __atomic_load_n((const uint32_t *)slot, __ATOMIC_ACQUIRE);
        if (word & BPF_RINGBUF_BUSY_BIT)
            return RING_BUSY;
        size_t size = word & ~BPF_RINGBUF_DISCARD_BIT;
        prefetch_after(slot, size);
        if (!(word & BPF_RINGBUF_DISCARD_BIT)) {
            const struct raw_header *record = (const void *)(slot + BPF_RINGBUF_HDR_SZ);
            *newest = ring->newest = record->time;
            order_add(ring->order, record, size, ring->scanned);
        }
        ring->scanned += roundup(size + BPF_RINGBUF_HDR_SZ, sizeof(uint64_t));
    }
    return RING_DRAINED;
}

void ring_free_until(struct ring *ring, uint64_t position)
{
    if (ring->consumer)
        __atomic_store_n(ring->consumer, MIN(position, ring->scanned), __ATOMIC_RELEASE);
}

bool ring_wait(struct ring *ring)
{
    usleep(1000);
    return ++ring->n_waits < FINAL_WAIT_MS;
}
