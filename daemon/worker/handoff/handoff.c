#include "daemon/worker/handoff/handoff.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

struct batch {
    STAILQ_ENTRY(batch) link;
    struct buffer records;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_room = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, batch) batches = STAILQ_HEAD_INITIALIZER(batches);
static size_t queued_bytes;
static bool finished;
/* A semaphore that counts the batches, and then the end. */
static int ready = -1;

int handoff_init(struct error *error)
{
    ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    return ready < 0 ? error_from_errno(error, errno, "cannot create an eventfd") : 0;
}

void handoff_give(struct buffer *records)
{
    if (records->length == 0)
        return;
    struct batch *batch = xmalloc(sizeof(*batch));
    batch->records =
        (struct buffer){xcopy(records->data, records->length), records->length, records->length};
    buffer_clear(records);

    pthread_mutex_lock(&lock);
    while (queued_bytes >= HANDOFF_BYTES_MAX)
        pthread_cond_wait(&has_room, &lock);
    queued_bytes += batch->records.length;
    STAILQ_INSERT_TAIL(&batches, batch, link);
    pthread_mutex_unlock(&lock);
    eventfd_write(ready, 1);
}

void handoff_finish(void)
{
    pthread_mutex_lock(&lock);
    finished = true;
    pthread_mutex_unlock(&lock);
    eventfd_write(ready, 1);
}

int handoff_fd(void)
{
    return ready;
}

bool handoff_take(struct buffer *records)
{
    buffer_done(records);
    eventfd_t ignored;
    if (eventfd_read(ready, &ignored) < 0)
        return true;

    pthread_mutex_lock(&lock);
    struct batch *batch = STAILQ_FIRST(&batches);
    bool more = batch || !finished;
    if (batch) {
        STAILQ_REMOVE_HEAD(&batches, link);
        *records = batch->records;
        queued_bytes -= records->length;
        pthread_cond_signal(&has_room);
    }
    pthread_mutex_unlock(&lock);
    free(batch);
    return more;
}

size_t handoff_queued(void)
{
    pthread_mutex_lock(&lock);
    size_t bytes = queued_bytes;
    pthread_mutex_unlock(&lock);
    return bytes;
}

bool handoff_is_finished(void)
{
    pthread_mutex_lock(&lock);
    bool result = finished;
    pthread_mutex_unlock(&lock);
    return result;
}
