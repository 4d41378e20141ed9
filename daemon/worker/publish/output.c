#include "daemon/worker/publish/output.h"

#include "daemon/link/tally.h"
#include "daemon/worker/worker.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <time.h>

#define REFILL_BELOW (256 * KIB)
#define IDLE_CAPACITY_MAX MIB

struct output_list outputs;

struct output *output_new(int fd, bool resolved)
{
    struct output *output = xcalloc(1, sizeof(*output));
    output->fd = fd;
    output->encoder.resolved = resolved;
    output->last_progress = clock_now();
    LIST_INSERT_HEAD(&outputs, output, link);
    return output;
}

void output_free(struct output *output)
{
    if (output->release)
        output->release(output);
    LIST_REMOVE(output, link);
    close(output->fd);
    encoder_done(&output->encoder);
    buffer_done(&output->filling);
    buffer_done(&output->sending);
    free(output);
}

/* RFC 3339 in UTC. gmtime_r() would try to open the time zone's file; the sandbox just refuses. */
static void put_wall_start(struct buffer *out)
{
    time_t seconds = (time_t)(worker_setup.wall_start / SECOND);
    struct tm parts;
    char text[32];
    strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    json_put_key(out, "wall_start");
    buffer_printf(out, "\"%s.%09" PRIu64 "Z\"", text, worker_setup.wall_start % SECOND);
}

void output_begin_stream(struct output *output, const char *config)
{
    struct buffer *out = &output->filling;
    encoder_open_line(out, RECORD_SESSION);
    json_put_uint(out, "format", STREAM_FORMAT);
    json_put_key(out, "start");
    buffer_printf(out, "\"%" PRIu64 "\"", worker_setup.start);
    put_wall_start(out);
    json_put_string(out, "arch", ARCH_NAME);
    json_put_string(out, "backend", backend_name(worker_setup.backend));
    json_put_raw(out, "config", config, strlen(config));
    encoder_close_line(out);
}

size_t output_queued(const struct output *output)
{
    return output->filling.length + output->sending.length - output->sent;
}

static void report_dropped(struct output *output)
{
    if (output->n_dropped == 0)
        return;
    struct buffer *out = &output->filling;
    encoder_open_line(out, RECORD_LOST);
    json_put_uint(out, "time", output->time);
    json_put_uint(out, "count", output->n_dropped);
    json_put_string(out, "reason", "slow_reader");
    encoder_close_line(out);
    output->tally.lost += output->n_dropped;
    output->n_dropped = 0;
}

void output_put(struct output *output, const struct entry *entry)
{
    output->time = entry->facts.time;
    /* Once it has overflowed it must drain by half, or every other line would be a `lost`. */
    if (output_queued(output) >=
        (output->n_dropped > 0 ? OUTPUT_QUEUE_MAX / 2 : OUTPUT_QUEUE_MAX)) {
        output->n_dropped += entry->facts.type == RECORD_LOST ? entry->facts.weight : 1;
        return;
    }
    report_dropped(output);
    entry_count(entry, &output->tally);
    encoder_put_entry(&output->encoder, entry, &output->filling);
}

void output_end_stream(struct output *output)
{
    report_dropped(output);
    encoder_open_line(&output->filling, RECORD_SUMMARY);
    tally_put(&output->filling, &output->tally);
    encoder_close_line(&output->filling);
    output->subscribed = false;
    output->closing = true;
}

static void swap_halves(struct output *output)
{
    struct buffer empty = output->sending;
    buffer_clear(&empty);
    if (empty.capacity > IDLE_CAPACITY_MAX)
        buffer_done(&empty);
    output->sending = output->filling;
    output->filling = empty;
    output->sent = 0;
}

void output_send(struct output *output)
{
    if (output->refill && !output->closing && output_queued(output) < REFILL_BELOW)
        output->refill(output);
    while (output_queued(output) > 0) {
        if (output->sent == output->sending.length)
            swap_halves(output);
        ssize_t size = send(output->fd, output->sending.data + output->sent,
                            output->sending.length - output->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (size < 0) {
            output_free(output);
            return;
        }
        output->sent += size;
        output->last_progress = clock_now();
        if (output_queued(output) == 0)
            report_dropped(output);
    }
    if (output->closing)
        output_free(output);
}
