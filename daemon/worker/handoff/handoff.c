#include "daemon/worker/handoff/handoff.h"

#include <sys/eventfd.h>

struct batch {
    STAILQ_ENTRY(batch) link;
    struct buffer records;
};

int handoff_init(struct handoff *handoff, struct error *error)
{
    *handoff =
        (struct handoff){.lock = PTHREAD_MUTEX_INITIALIZER, .has_room = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&handoff->batches);
    handoff->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    return handoff->ready < 0 ? error_from_errno(error, errno, "cannot create an eventfd") : 0;
}

void handoff_give(struct handoff *handoff, struct buffer *records)
{
    if (records->length == 0)
        return;
    struct batch *batch = xmalloc(sizeof(*batch));
    batch->records =
        (struct buffer){xcopy(records->data, records->length), records->length, records->length};
    buffer_clear(records);

    pthread_mutex_lock(&handoff->lock);
    while (handoff->queued_bytes >= HANDOFF_BYTES_MAX)
        pthread_cond_wait(&handoff->has_room, &handoff->lock);
    handoff->queued_bytes += batch->records.length;
    STAILQ_INSERT_TAIL(&handoff->batches, batch, link);
    pthread_mutex_unlock(&handoff->lock);
    eventfd_write(handoff->ready, 1);
}

void handoff_finish(struct handoff *handoff)
{
    pthread_mutex_lock(&handoff->lock);
    handoff->finished = true;
    pthread_mutex_unlock(&handoff->lock);
    eventfd_write(handoff->ready, 1);
}

bool handoff_take(struct handoff *handoff, struct buffer *records)
{
    buffer_done(records);
    eventfd_t ignored;
    if (eventfd_read(handoff->ready, &ignored) < 0)
        return true;

    pthread_mutex_lock(&handoff->lock);
    struct batch *batch = STAILQ_FIRST(&handoff->batches);
    bool more = batch || !handoff->finished;
    if (batch) {
        STAILQ_REMOVE_HEAD(&handoff->batches, link);
        *records = batch->records;
        handoff->queued_bytes -= records->length;
        pthread_cond_signal(&handoff->has_room);
    }
    pthread_mutex_unlock(&handoff->lock);
    free(batch);
    return more;
}

enum backlog handoff_measure(void *user)
{
    struct handoff *handoff = user;
    pthread_mutex_lock(&handoff->lock);
    bool is_large = handoff->queued_bytes > HANDOFF_BYTES_MAX / 2;
    enum backlog backlog = handoff->finished ? BACKLOG_LAST
                           : is_large        ? BACKLOG_LARGE
                                             : BACKLOG_SMALL;
    pthread_mutex_unlock(&handoff->lock);
    return backlog;
}

void handoff_put_latency(struct handoff *handoff, const struct latency_figures *figures)
{
    pthread_mutex_lock(&handoff->lock);
    latency_figures_copy(&handoff->latency, figures);
    pthread_mutex_unlock(&handoff->lock);
}

void handoff_get_latency(struct handoff *handoff, struct latency_figures *copy)
{
    pthread_mutex_lock(&handoff->lock);
    latency_figures_copy(copy, &handoff->latency);
    pthread_mutex_unlock(&handoff->lock);
}
