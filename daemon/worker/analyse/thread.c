#include "daemon/worker/analyse/thread.h"

#include "daemon/worker/intake/ring.h"

#include <sys/epoll.h>
#include <sys/param.h>

/* How often the ring is read when it is not filling. With PEND_WAIT_MAX, this keeps a record's
 * delay under 250 ms. */
#define SYNC_INTERVAL (40 * MILLISECOND)
/* The same while only a history takes the records. Each look wakes three processes, and that is
 * most of what a slow timer costs. A crash must still lose less than a second. */
#define LEISURELY_SYNC_INTERVAL (500 * MILLISECOND)
/* For this long a runtime is read promptly: it is compiling fast, and may be about to exit. */
#define YOUNG_RUNTIME (10 * SECOND)
/* A program reads the clock a moment before it writes its record. */
#define ORDER_SLACK (200 * MICROSECOND)

extern const struct analyser samples_analyser, pet_analyser, queues_analyser, events_analyser,
    probes_analyser, stalls_analyser, latency_analyser, runtimes_analyser, descriptors_analyser,
    clock_analyser;
static const struct analyser *const analysers[] = {
    &samples_analyser,     &pet_analyser,    &queues_analyser,  &events_analyser,
    &probes_analyser,      &stalls_analyser, &latency_analyser, &runtimes_analyser,
    &descriptors_analyser, &clock_analyser};

struct analysis_thread {
    struct analysis analysis;
    struct ring ring;
    struct order order;
    void *states[ARRAY_LENGTH(analysers)];
    int epoll;
    bool may_ask; /* the capturer has sent its first sync, and answered the latest request */
    uint64_t next_sync;
};

#define CALL_ANALYSERS(thread, hook, ...)                \
    for (size_t i = 0; i < ARRAY_LENGTH(analysers); i++) \
        if (analysers[i]->hook)                          \
    analysers[i]->hook((thread)->states[i], __VA_ARGS__)

static void on_record(void *user, const struct raw_header *record, size_t size,
                      const struct capture *capture)
{
    struct analysis_thread *thread = user;
    outbox_advance(&thread->analysis.outbox, record->time);
    if (capture) {
        join_capture(&thread->analysis.join, capture);
        return;
    }
    CALL_ANALYSERS(thread, on_record, record, size);

    switch (record->kind) {
    case RAW_LOST:
        outbox_lost(&thread->analysis.outbox, ((const struct raw_lost *)record)->count,
                    ((const struct raw_lost *)record)->reason);
        break;
    case RAW_NOTE:
        outbox_note(&thread->analysis.outbox, ((const struct raw_note *)record)->message);
        break;
    case RAW_THREAD_EXIT:
        join_forget_thread(&thread->analysis.join, record->thread.tid);
        break;
    default:
        track_record(&thread->analysis.tracker, record);
        break;
    }
}

static void advance_to(struct analysis_thread *thread, uint64_t watermark)
{
    enum ring_progress progress;
    do {
        uint64_t newest = 0;
        progress = ring_scan(&thread->ring, &newest);
        /* What the scan has not reached may be as old as the last record that it saw. */
        uint64_t safe = progress == RING_DRAINED ? watermark : MIN(watermark, newest);
        safe = safe == UINT64_MAX ? safe : safe - MIN(safe, ORDER_SLACK);
        uint64_t released = order_release(&thread->order, safe, on_record, thread);
        ring_free_until(&thread->ring, order_oldest_position(&thread->order));

        CALL_ANALYSERS(thread, on_watermark, safe);
        join_expire(&thread->analysis.join, safe);
        if (safe != UINT64_MAX)
            outbox_put_progress(&thread->analysis.outbox, released);
        outbox_flush(&thread->analysis.outbox);
        if (newest > watermark)
            break;
    } while (progress == RING_MORE ||
             (progress == RING_BUSY && watermark == UINT64_MAX && ring_wait(&thread->ring)));
}

static void request_sync(struct analysis_thread *thread)
{
    uint32_t read_pended = join_wants_flush(&thread->analysis.join, clock_now());
    thread->may_ask = false;
    channel_send(thread->analysis.capturer, MESSAGE_WANT_SYNC, &read_pended, sizeof(read_pended),
                 -1);
}

/* A pended sample holds up those behind it. */
static uint64_t sync_interval(const struct analysis *analysis)
{
    bool has_leisure = analysis->config->history.enabled && !analysis->outbox.handoff->is_watched &&
                       !analysis->outbox.last_place &&
                       clock_now() > analysis->latest_reader_at + YOUNG_RUNTIME;
    return has_leisure ? LEISURELY_SYNC_INTERVAL : SYNC_INTERVAL;
}

static void on_sync(struct analysis_thread *thread, const struct sync *sync)
{
    thread->may_ask = true;
    if (sync->flushed_at)
        join_note_flush(&thread->analysis.join, sync);
    advance_to(thread, sync->time);
    /* The captures that a flush took are within the slack, so look again soon. */
    thread->next_sync =
        sync->time + (sync->flushed_at ? MILLISECOND : sync_interval(&thread->analysis));
}

static void on_ring(struct analysis_thread *thread, uint64_t size, int fd)
{
    if (ring_open(&thread->ring, fd, size) < 0) {
        outbox_note(&thread->analysis.outbox,
                    "the worker cannot map the session's buffer; lower \"buffer_bytes\"");
        return;
    }
    /* Level-triggered, it would be readable whenever it held a record. */
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = fd};
    epoll_ctl(thread->epoll, EPOLL_CTL_ADD, fd, &event);
}

static void on_configure(struct analysis_thread *thread, const struct message *message)
{
    struct error error;
    struct config *config = NULL;
    if (config_new_from_text(message->data, message->size, &config, &error) < 0)
        return;
    config_free(thread->analysis.config);
    thread->analysis.config = config;
}

static void on_message(struct analysis_thread *thread, struct message *message)
{
    const uint64_t *number = (const uint64_t *)message->data;
    const struct file_announcement *file = (const struct file_announcement *)message->data;
    switch (message->type) {
    case MESSAGE_RAW:
        order_add(&thread->order, xcopy(message->data, message->size + 1), message->size,
                  ORDER_ON_HEAP);
        CALL_ANALYSERS(thread, on_message, message);
        break;
    case MESSAGE_SYNC:
        on_sync(thread, (const struct sync *)message->data);
        break;
    case MESSAGE_FILE:
        module_add_file(&thread->analysis.modules, file->id, file->path, message->fd);
        break;
    case MESSAGE_RING:
        on_ring(thread, *number, take_fd(&message->fd));
        break;
    case MESSAGE_CONFIGURE:
        on_configure(thread, message);
        break;
    default:
        CALL_ANALYSERS(thread, on_message, message);
        break;
    }
    close_fd(&message->fd);
}

/* Returns false when the capturer has finished, or died. */
static bool receive_messages(struct analysis_thread *thread)
{
    struct message message;
    int received;
    while ((received = channel_receive(thread->analysis.capturer, &message, false)) > 0) {
        if (message.type == MESSAGE_END)
            return false;
        on_message(thread, &message);
    }
    if (received < 0)
        outbox_note(&thread->analysis.outbox,
                    "the session's capturer ended unexpectedly; the stream stops here");
    return received == 0;
}

static void wait_for_work(struct analysis_thread *thread)
{
    uint64_t now = clock_now();
    int timeout =
        thread->may_ask ? (int)howmany(MAX(thread->next_sync, now) - now, MILLISECOND) : -1;
    struct epoll_event events[2];
    int n_events = epoll_wait(thread->epoll, events, ARRAY_LENGTH(events), timeout);
    for (int i = 0; i < n_events; i++)
        if (events[i].data.fd != thread->analysis.capturer)
            thread->next_sync = 0;
    if (thread->may_ask && clock_now() >= thread->next_sync)
        request_sync(thread);
}

void *analysis_thread_run(void *user)
{
    struct analysis_thread *thread = user;
    while (receive_messages(thread))
        wait_for_work(thread);
    advance_to(thread, UINT64_MAX);
    handoff_finish(thread->analysis.outbox.handoff);
    return NULL;
}

struct analysis_thread *analysis_thread_new(int capturer, struct config *config, uint64_t start,
                                            const struct runtime *const *runtimes,
                                            struct handoff *handoff)
{
    struct analysis_thread *thread =
        XNEW(struct analysis_thread, {capturer, config}, .epoll = epoll_create1(EPOLL_CLOEXEC));
    struct analysis *analysis = &thread->analysis;
    modules_init(&analysis->modules, runtimes);
    outbox_init(&analysis->outbox, handoff, &analysis->modules, start);
    analysis->tracker.modules = &analysis->modules;
    join_init(&analysis->join, &analysis->outbox, &analysis->tracker);
    analysis->samplers.start = start;
    thread->ring.order = &thread->order;
    for (size_t i = 0; i < ARRAY_LENGTH(analysers); i++)
        thread->states[i] = state_new(analysis, analysers[i]->size);
    epoll_ctl(thread->epoll, EPOLL_CTL_ADD, capturer,
              &(struct epoll_event){EPOLLIN, {.fd = capturer}});
    return thread;
}
