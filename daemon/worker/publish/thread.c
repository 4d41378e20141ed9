#include "daemon/worker/publish/thread.h"

#include "daemon/code/notes.h"
#include "daemon/host/budget.h"
#include "daemon/worker/handoff/handoff.h"

#include <poll.h>
#include <sys/param.h>

#define TALLY_INTERVAL (100 * MILLISECOND)
#define READER_RETRY_MS 25
#define DEPUTY_RETRY_MS 5
/* A reader that has taken nothing for this long is not waited for. */
#define READER_PATIENCE (50 * MILLISECOND)

extern const struct observer late_names_observer, flight_observer, latency_observer,
    profile_observer;
static const struct observer *const observers[] = {&late_names_observer, &flight_observer,
                                                   &latency_observer, &profile_observer};

struct publish_thread {
    struct publisher *publisher;
    int control;
    pthread_mutex_t lock; /* for all of this; the deputy can have it only while the namer works */
    void *states[ARRAY_LENGTH(observers)];
    enum {
        WAITING,
        PUBLISHING,
        FINISHED
    } phase;
    struct tally tally;
    struct tally reported;
    uint64_t next_report;
    uint64_t latest_time;
    struct record note;
};

#define CALL_OBSERVERS(thread, hook, ...)                \
    for (size_t i = 0; i < ARRAY_LENGTH(observers); i++) \
        if (observers[i]->hook)                          \
    observers[i]->hook((thread)->states[i], ##__VA_ARGS__)

static void distribute(struct publish_thread *thread, const struct entry *entry)
{
    entry_count(entry, &thread->tally);
    struct output *output;
    LIST_FOREACH (output, &thread->publisher->outputs.list, link)
        if (output->subscribed)
            output_put(output, entry);
    CALL_OBSERVERS(thread, on_entry, entry);
}

static void publish_notes(struct publish_thread *thread)
{
    for (const char *message; (message = notes_take(&thread->publisher->namer->naming.notes));) {
        record_reset(&thread->note, RECORD_NOTE, thread->latest_time);
        json_put_string(&thread->note.text, "message", message);
        json_close(&thread->note.text, '}');
        distribute(thread, &(struct entry){.facts = thread->note.facts,
                                           .dictionary = thread->publisher->dictionary,
                                           .text = thread->note.text.data,
                                           .text_length = thread->note.text.length});
    }
}

static void publish(struct publish_thread *thread, const struct packed_record *record)
{
    if (dictionary_is_full(thread->publisher->dictionary)) {
        dictionary_unref(thread->publisher->dictionary);
        thread->publisher->dictionary = dictionary_new(thread->publisher->namer);
    }
    struct entry entry;
    entry_init(&entry, record, thread->publisher->dictionary);
    thread->latest_time = entry.facts.time;
    outputs_follow_time(&thread->publisher->outputs, &entry);
    recent_add(&thread->publisher->recent, &entry, thread->publisher->config->stalls.threshold);
    publish_notes(thread);
    distribute(thread, &entry);
}

static void advance(struct publish_thread *thread, uint64_t time)
{
    struct chronology *chronology = &thread->publisher->outputs.chronology;
    chronology->last = MAX(chronology->last, time);
    CALL_OBSERVERS(thread, on_progress);
    struct output *output;
    LIST_FOREACH (output, &thread->publisher->outputs.list, link)
        if (output->subscribed && output->wants_progress)
            output_put_progress(output);
}

static void finish(struct publish_thread *thread)
{
    CALL_OBSERVERS(thread, on_finish);
    publish_notes(thread);
    thread->phase = FINISHED;
    struct output *output;
    LIST_FOREACH (output, &thread->publisher->outputs.list, link)
        if (output->subscribed)
            output_end_stream(output, output->all->chronology.last);
    channel_send(thread->control, MESSAGE_FINISHED, &thread->tally, sizeof(thread->tally), -1);
}

static void take_batch(struct publish_thread *thread)
{
    AUTO_BUFFER struct buffer batch = {0};
    if (!handoff_take(thread->publisher->handoff, &batch))
        finish(thread);
    for (size_t at = 0; at < batch.length;) {
        const struct packed_record *record = (const struct packed_record *)(batch.data + at);
        if (record->facts.type == RECORD_RETIREMENT)
            STAILQ_INSERT_TAIL(&thread->publisher->retired,
                               ((const struct packed_retirement *)record)->module, retired);
        else if (record->facts.type == RECORD_PROGRESS)
            advance(thread, record->facts.time);
        else
            publish(thread, record);
        at += record->size;
    }
}

static void tick(struct publish_thread *thread)
{
    CALL_OBSERVERS(thread, on_tick);
    if (clock_now() < thread->next_report ||
        memcmp(&thread->tally, &thread->reported, sizeof(thread->tally)) == 0)
        return;
    thread->next_report = clock_now() + TALLY_INTERVAL;
    thread->reported = thread->tally;
    channel_send(thread->control, MESSAGE_TALLY, &thread->tally, sizeof(thread->tally), -1);
}

static void on_output_request(struct publish_thread *thread, const struct output_request *request,
                              int fd)
{
    struct output *output = output_new(&thread->publisher->outputs, fd, request->resolved);
    if (request->kind == OUTPUT_STREAM || request->kind == OUTPUT_PROGRESS ||
        request->kind == OUTPUT_HISTORY) {
        output->subscribed = true;
        output->wants_progress = request->kind != OUTPUT_STREAM;
        output->is_for_history = request->kind == OUTPUT_HISTORY;
        output_begin_stream(output, request->text, output->all->chronology.last);
        if (thread->phase == FINISHED)
            output_end_stream(output, output->all->chronology.last);
        return;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(observers); i++) {
        if (observers[i]->on_request && observers[i]->serves == request->kind) {
            observers[i]->on_request(thread->states[i], request->text, output);
            return;
        }
    }
    output_free(output);
}

static bool serve_daemon(struct publish_thread *thread)
{
    struct message message;
    int received;
    while ((received = channel_receive(thread->control, &message, false)) > 0) {
        const uint64_t *number = MESSAGE_BODY(&message, uint64_t);
        if (message.type == MESSAGE_START && thread->phase == WAITING)
            thread->phase = PUBLISHING;
        if (message.type == MESSAGE_NO_BPF)
            thread->publisher->outputs.setup.backend = BACKEND_PERF;
        if (message.type == MESSAGE_MEMORY && number)
            budget_set(*number);
        if (message.type == MESSAGE_OUTPUT && message.fd >= 0)
            on_output_request(thread, (const struct output_request *)message.data,
                              take_fd(&message.fd));
        close_fd(&message.fd);
    }
    return received == 0;
}

/* While every subscriber is behind but still reading, waiting lets the handoff and the ring absorb
 * a burst too. It harms no one, since nobody could have taken the records sooner. */
static bool should_wait_for_readers(struct publish_thread *thread)
{
    bool any_reading = false;
    const struct output *output;
    LIST_FOREACH (output, &thread->publisher->outputs.list, link) {
        if (!output->subscribed)
            continue;
        if (output_queued(output) < OUTPUT_QUEUE_MAX / 4)
            return false;
        any_reading |= clock_now() - output->last_progress < READER_PATIENCE;
    }
    return any_reading;
}

/* Returns whether the handoff is ready, and frees the outputs whose readers have gone. */
static bool wait_for_work(struct publish_thread *thread)
{
    AUTO_FREE struct pollfd *fds = NULL;
    size_t capacity = 0;
    size_t count = 0;
    bool takes = thread->phase == PUBLISHING && !should_wait_for_readers(thread);
    *ARRAY_PUSH(fds, count, capacity) =
        (struct pollfd){takes ? thread->publisher->handoff->ready : -1, POLLIN, 0};
    *ARRAY_PUSH(fds, count, capacity) = (struct pollfd){thread->control, POLLIN, 0};
    size_t first_output = count;
    bool is_watched = false;
    struct output *output;
    LIST_FOREACH (output, &thread->publisher->outputs.list, link) {
        bool writes = output_queued(output) > 0 || output->closing || output->refill;
        *ARRAY_PUSH(fds, count, capacity) = (struct pollfd){output->fd, writes ? POLLOUT : 0, 0};
        is_watched |= output->subscribed && !output->is_for_history;
    }
    thread->publisher->handoff->is_watched = is_watched;
    poll(fds, count, thread->phase == PUBLISHING && !takes ? READER_RETRY_MS : -1);

    output = LIST_FIRST(&thread->publisher->outputs.list);
    for (size_t i = first_output; output; i++) {
        struct output *next = LIST_NEXT(output, link);
        if (fds[i].revents & (POLLHUP | POLLERR))
            output_free(output);
        output = next;
    }
    return fds[0].revents & POLLIN;
}

static void send_outputs(struct publish_thread *thread)
{
    for (struct output *output = LIST_FIRST(&thread->publisher->outputs.list), *next; output;
         output = next) {
        next = LIST_NEXT(output, link);
        output_send(output);
    }
}

static bool has_unsent_answers(struct publish_thread *thread)
{
    const struct output *output;
    LIST_FOREACH (output, &thread->publisher->outputs.list, link)
        if (!output->subscribed)
            return true;
    return false;
}

/* The deputy answers the daemon while one large file's symbols hold up the publishing thread. It
 * does not poll an output, because that would keep it open after the other thread had closed it. */
static void *deputise(void *user)
{
    struct publish_thread *thread = user;
    for (bool is_connected = true, retries = false; is_connected;) {
        poll(&(struct pollfd){thread->control, POLLIN, 0}, 1, retries ? DEPUTY_RETRY_MS : -1);
        pthread_mutex_lock(&thread->lock);
        is_connected = serve_daemon(thread);
        send_outputs(thread);
        retries = has_unsent_answers(thread);
        pthread_mutex_unlock(&thread->lock);
    }
    return NULL;
}

static void serve(struct publish_thread *thread)
{
    while (serve_daemon(thread)) {
        send_outputs(thread);
        if (wait_for_work(thread))
            take_batch(thread);
        if (thread->phase == PUBLISHING)
            tick(thread);
    }
}

_Noreturn void publish_thread_run(struct publisher *publisher, int control)
{
    struct publish_thread state = {publisher, control, PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&state.lock);
    publisher->namer->callers_lock = &state.lock;
    publisher->namer->naming.fetcher.backlog = handoff_measure;
    publisher->namer->naming.fetcher.user = publisher->handoff;
    publisher->dictionary = dictionary_new(publisher->namer);
    STAILQ_INIT(&publisher->retired);
    chronology_add_anchor(&publisher->outputs.chronology, 0, publisher->outputs.setup.wall_start);
    for (size_t i = 0; i < ARRAY_LENGTH(observers); i++)
        state.states[i] = state_new(publisher, observers[i]->size);
    pthread_t deputy;
    if (pthread_create(&deputy, NULL, deputise, &state) != 0)
        notes_add(&publisher->namer->naming.notes,
                  "the worker may start no more threads, so answers wait while symbols load");
    serve(&state);
    /* The deputy still uses STATE, and the other thread may be running, so no exit handlers. */
    _exit(EXIT_SUCCESS);
}
