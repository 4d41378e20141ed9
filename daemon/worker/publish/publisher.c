#include "daemon/worker/publish/publisher.h"

#include "daemon/code/notes.h"
#include "daemon/host/budget.h"
#include "daemon/worker/handoff/handoff.h"

#include <poll.h>

#define TICK_MS 100
/* A reader that has taken nothing for this long is not waited for. */
#define READER_PATIENCE (50 * MILLISECOND)

static const struct observer *const observers[] = {&late_names_observer, &flight_observer,
                                                   &latency_observer, &profile_observer};

#define FOREACH_HOOK(observer, hook)                             \
    ARRAY_FOREACH (observer, observers, ARRAY_LENGTH(observers)) \
        if ((*(observer))->hook)

const struct config *publisher_config;
struct dictionary *publisher_dictionary;

static enum {
    WAITING,
    PUBLISHING,
    FINISHED
} phase;
static struct tally tally;
static uint64_t latest_time;

static void distribute(const struct entry *entry)
{
    entry_count(entry, &tally);
    struct output *output;
    LIST_FOREACH (output, &outputs, link)
        if (output->subscribed)
            output_put(output, entry);
    FOREACH_HOOK(observer, on_entry)
    (*observer)->on_entry(entry);
}

static void publish_notes(void)
{
    static struct record record;
    for (const char *message; (message = notes_take());) {
        record_reset(&record, RECORD_NOTE, latest_time);
        json_put_string(&record.text, "message", message);
        json_close(&record.text, '}');
        distribute(&(struct entry){.facts = record.facts,
                                   .dictionary = publisher_dictionary,
                                   .text = record.text.data,
                                   .text_length = record.text.length});
    }
}

static void publish(const struct packed_record *record)
{
    if (dictionary_is_full(publisher_dictionary)) {
        dictionary_unref(publisher_dictionary);
        publisher_dictionary = dictionary_new();
    }
    struct entry entry;
    entry_init(&entry, record, publisher_dictionary);
    latest_time = entry.facts.time;
    publish_notes();
    distribute(&entry);
}

static void finish(void)
{
    FOREACH_HOOK(observer, on_finish)
    (*observer)->on_finish();
    publish_notes();
    phase = FINISHED;
    struct output *output;
    LIST_FOREACH (output, &outputs, link)
        if (output->subscribed)
            output_end_stream(output);
    channel_send(HELPER_FD_CONTROL, MESSAGE_FINISHED, &tally, sizeof(tally), -1);
}

static void take_batch(void)
{
    AUTO_BUFFER struct buffer batch = {0};
    if (!handoff_take(&batch))
        finish();
    for (size_t at = 0; at < batch.length;) {
        const struct packed_record *record = (const struct packed_record *)(batch.data + at);
        publish(record);
        at += record->size;
    }
}

static void tick(void)
{
    static struct tally reported;
    static uint64_t next_report;
    FOREACH_HOOK(observer, on_tick)
    (*observer)->on_tick();
    if (clock_now() < next_report || memcmp(&tally, &reported, sizeof(tally)) == 0)
        return;
    next_report = clock_now() + TICK_MS * MILLISECOND;
    reported = tally;
    channel_send(HELPER_FD_CONTROL, MESSAGE_TALLY, &tally, sizeof(tally), -1);
}

static void on_output_request(const struct output_request *request, int fd)
{
    struct output *output = output_new(fd, request->resolved);
    if (request->kind == OUTPUT_STREAM) {
        output->subscribed = true;
        output_begin_stream(output, request->text);
        if (phase == FINISHED)
            output_end_stream(output);
        return;
    }
    FOREACH_HOOK(observer, on_request)
    if ((*observer)->on_request(request, output))
        return;
    output_free(output);
}

static bool serve_daemon(void)
{
    static struct message message;
    int received;
    while ((received = channel_receive(HELPER_FD_CONTROL, &message, false)) > 0) {
        const uint64_t *number = MESSAGE_BODY(&message, uint64_t);
        if (message.type == MESSAGE_START && phase == WAITING)
            phase = PUBLISHING;
        if (message.type == MESSAGE_NO_BPF)
            worker_setup.backend = BACKEND_PERF;
        if (message.type == MESSAGE_MEMORY && number)
            budget_set(*number);
        if (message.type == MESSAGE_OUTPUT && message.fd >= 0)
            on_output_request((const struct output_request *)message.data, take_fd(&message.fd));
        close_fd(&message.fd);
    }
    return received == 0;
}

/* While every subscriber is behind but still reading, waiting lets the handoff and the ring absorb
 * a burst too. It harms no one, since nobody could have taken the records sooner. */
static bool should_wait_for_readers(void)
{
    bool any_reading = false;
    const struct output *output;
    LIST_FOREACH (output, &outputs, link) {
        if (!output->subscribed)
            continue;
        if (output_queued(output) < OUTPUT_QUEUE_MAX / 4)
            return false;
        any_reading |= clock_now() - output->last_progress < READER_PATIENCE;
    }
    return any_reading;
}

/* Returns whether the handoff is ready, and frees the outputs whose readers have gone. */
static bool wait_for_work(void)
{
    static struct pollfd *fds;
    static size_t capacity;
    size_t count = 0;
    bool takes = phase == PUBLISHING && !should_wait_for_readers();
    *ARRAY_PUSH(fds, count, capacity) = (struct pollfd){takes ? handoff_fd() : -1, POLLIN, 0};
    *ARRAY_PUSH(fds, count, capacity) = (struct pollfd){HELPER_FD_CONTROL, POLLIN, 0};
    size_t first_output = count;
    struct output *output;
    LIST_FOREACH (output, &outputs, link) {
        bool writes = output_queued(output) > 0 || output->closing || output->refill;
        *ARRAY_PUSH(fds, count, capacity) = (struct pollfd){output->fd, writes ? POLLOUT : 0, 0};
    }
    poll(fds, count, phase == PUBLISHING ? (takes ? TICK_MS : TICK_MS / 4) : -1);

    output = LIST_FIRST(&outputs);
    for (size_t i = first_output; output; i++) {
        struct output *next = LIST_NEXT(output, link);
        if (fds[i].revents & (POLLHUP | POLLERR))
            output_free(output);
        output = next;
    }
    return fds[0].revents & POLLIN;
}

void publisher_run(const struct config *config)
{
    publisher_config = config;
    publisher_dictionary = dictionary_new();
    while (serve_daemon()) {
        for (struct output *output = LIST_FIRST(&outputs), *next; output; output = next) {
            next = LIST_NEXT(output, link);
            output_send(output);
        }
        if (wait_for_work())
            take_batch();
        if (phase == PUBLISHING)
            tick();
    }
}
