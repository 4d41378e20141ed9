#include "daemon/worker/analyse/analysis.h"

#include "daemon/code/name/kernel.h"
#include "daemon/worker/analyse/sample.h"
#include "daemon/worker/handoff/handoff.h"
#include "daemon/worker/handoff/outbox.h"
#include "daemon/worker/intake/ring.h"
#include "daemon/worker/join/join.h"
#include "daemon/worker/track/track.h"

#include <sys/epoll.h>
#include <sys/param.h>

/* How often the ring is read when it is not filling. With PEND_WAIT_MAX, this keeps a record's
 * delay under 250 ms. */
#define SYNC_INTERVAL (40 * MILLISECOND)
/* A program reads the clock a moment before it writes its record. */
#define ORDER_SLACK (200 * MICROSECOND)

static const struct analyser *const analysers[] = {&sampling_analyser, &kdebug_analyser,
                                                   &stalls_analyser, &latency_analyser};

#define FOREACH_HOOK(analyser, hook)                             \
    ARRAY_FOREACH (analyser, analysers, ARRAY_LENGTH(analysers)) \
        if ((*(analyser))->hook)

struct config *analysis_config;

static int epoll = -1;
static bool started; /* the capturer has sent its first sync, so it answers requests */
static bool sync_requested;
static uint64_t next_sync;

static void on_record(const struct raw_header *record, size_t size, const struct capture *capture)
{
    outbox_advance(record->time);
    if (capture) {
        join_capture(capture);
        return;
    }
    FOREACH_HOOK(analyser, on_record)
    (*analyser)->on_record(record, size);

    switch (record->kind) {
    case RAW_SAMPLE:
        sample_take((const struct raw_sample *)record, size);
        break;
    case RAW_LOST:
        outbox_lost(((const struct raw_lost *)record)->count,
                    ((const struct raw_lost *)record)->reason);
        break;
    case RAW_NOTE:
        outbox_note("%s", ((const struct raw_note *)record)->message);
        break;
    case RAW_THREAD_EXIT:
        join_forget_thread(record->thread.tid);
        break;
    default:
        track_record(record);
        break;
    }
}

static void advance_to(uint64_t watermark)
{
    enum ring_progress progress;
    do {
        uint64_t newest = 0;
        progress = ring_scan(&newest);
        /* What the scan has not reached may be as old as the last record that it saw. */
        uint64_t safe = progress == RING_DRAINED ? watermark : MIN(watermark, newest);
        safe = safe == UINT64_MAX ? safe : safe - MIN(safe, ORDER_SLACK);
        order_release(safe, on_record);
        ring_free_until(order_oldest_position());

        FOREACH_HOOK(analyser, on_watermark)
        (*analyser)->on_watermark(safe);
        join_expire(safe);
        outbox_flush();
        if (newest > watermark)
            break;
    } while (progress == RING_MORE ||
             (progress == RING_BUSY && watermark == UINT64_MAX && ring_wait()));
}

static void request_sync(void)
{
    uint32_t read_pended = join_begin_flush(clock_now());
    sync_requested = true;
    channel_send(HELPER_FD_CAPTURE, MESSAGE_WANT_SYNC, &read_pended, sizeof(read_pended), -1);
}

static void on_sync(uint64_t time)
{
    started = true;
    sync_requested = false;
    /* The captures that a flush took are within the slack, so look again soon. */
    next_sync = time + (join_end_flush(time) ? MILLISECOND : SYNC_INTERVAL);
    advance_to(time);
}

static void on_ring(uint64_t size, int fd)
{
    if (ring_open(fd, size) < 0) {
        outbox_note("the worker cannot map the session's buffer; lower \"buffer_bytes\"");
        return;
    }
    /* Level-triggered, it would be readable whenever it held a record. */
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fd};
    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

static void on_configure(const struct message *message)
{
    struct error error;
    struct config *config = NULL;
    if (config_new_from_text(message->data, message->size, &config, &error) < 0)
        return;
    config_free(analysis_config);
    analysis_config = config;
}

static void on_message(struct message *message)
{
    const uint64_t *number = (const uint64_t *)message->data;
    const struct file_announcement *file = (const struct file_announcement *)message->data;
    switch (message->type) {
    case MESSAGE_RAW:
        order_add(xcopy(message->data, message->size + 1), message->size, ORDER_ON_HEAP);
        break;
    case MESSAGE_SYNC:
        on_sync(*number);
        break;
    case MESSAGE_FILE:
        module_add_file(file->id, file->path, message->fd);
        break;
    case MESSAGE_RING:
        on_ring(*number, take_fd(&message->fd));
        break;
    case MESSAGE_KALLSYMS:
        kernel_symbols_set_source(take_fd(&message->fd));
        break;
    case MESSAGE_CONFIGURE:
        on_configure(message);
        break;
    default:
        FOREACH_HOOK(analyser, on_message)
        (*analyser)->on_message(message);
        break;
    }
    close_fd(&message->fd);
}

/* Returns false when the capturer has finished, or died. */
static bool receive_messages(void)
{
    static struct message message;
    int received;
    while ((received = channel_receive(HELPER_FD_CAPTURE, &message, false)) > 0) {
        if (message.type == MESSAGE_END)
            return false;
        on_message(&message);
    }
    if (received < 0)
        outbox_note("the session's capturer ended unexpectedly; the stream stops here");
    return received == 0;
}

static void wait_for_work(void)
{
    bool may_ask = started && !sync_requested;
    uint64_t now = clock_now();
    int timeout = may_ask ? (int)howmany(MAX(next_sync, now) - now, MILLISECOND) : -1;
    struct epoll_event events[2];
    int n_events = epoll_wait(epoll, events, ARRAY_LENGTH(events), timeout);
    for (int i = 0; i < n_events; i++)
        if (events[i].data.fd != HELPER_FD_CAPTURE)
            next_sync = 0;
    if (may_ask && clock_now() >= next_sync)
        request_sync();
}

void *analysis_run(void *config)
{
    analysis_config = config;
    epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN, .data.fd = HELPER_FD_CAPTURE};
    epoll_ctl(epoll, EPOLL_CTL_ADD, HELPER_FD_CAPTURE, &event);
    while (receive_messages())
        wait_for_work();
    advance_to(UINT64_MAX);
    handoff_finish();
    return NULL;
}
