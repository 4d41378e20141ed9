#include "daemon/worker/publish/output.h"

#include "daemon/host/budget.h"
#include "daemon/ipc/save.h"
#include "daemon/ipc/tally.h"
#include "proto/base/wall.h"
#include "proto/query/stream/members.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/socket.h>

#define REFILL_BELOW (256 * KIB)
#define IDLE_CAPACITY_MAX MIB
/* Enough for the definitions that a record usually needs. */
#define USUAL_ROOM (64 * KIB)
/* Changes of the clock that are remembered. */
#define ANCHORS_MAX 1024
/* For a client. Each line wakes it and the daemon, however idle the target is. */
#define PROGRESS_INTERVAL (200 * MILLISECOND)

struct output *output_new(struct outputs *outputs, int fd, bool resolved)
{
    struct output *output = XNEW(struct output, .all = outputs, .fd = fd,
                                 .encoder.resolved = resolved, .last_progress = clock_now());
    LIST_INSERT_HEAD(&outputs->list, output, link);
    outputs->count++;
    return output;
}

void output_free(struct output *output)
{
    if (output->release)
        output->release(output);
    LIST_REMOVE(output, link);
    output->all->count--;
    close(output->fd);
    encoder_done(&output->encoder);
    free(output->renamed);
    buffer_done(&output->filling);
    buffer_done(&output->sending);
    free(output);
}

void outputs_follow_time(struct outputs *outputs, const struct entry *entry)
{
    struct chronology *chronology = &outputs->chronology;
    chronology->last = MAX(chronology->last, entry->facts.time);
    struct span json = {entry->text, entry->text_length};
    uint64_t wall = 0;
    if (entry->facts.type != RECORD_NOTE || !members_read_date(span_member(json, "wall"), &wall))
        return;
    if (chronology->n_anchors == ANCHORS_MAX)
        memmove(chronology->anchors, chronology->anchors + 1,
                --chronology->n_anchors * sizeof(*chronology->anchors));
    chronology_add_anchor(chronology, entry->facts.time, wall);
}

void output_begin_stream(struct output *output, const char *config, uint64_t time)
{
    struct buffer *out = &output->filling;
    uint64_t wall = chronology_wall(&output->all->chronology, time);
    encoder_open_line(out, RECORD_SESSION);
    json_put_uint(out, "format", STREAM_FORMAT);
    json_put_key(out, "start");
    buffer_printf(out, "\"%" PRIu64 "\"", output->all->setup.start);
    json_put_string(out, "wall_start", wall_format_utc(wall - MIN(wall, time)).text);
    if (time > 0)
        json_put_uint(out, "time", time);
    json_put_string(out, "arch", ARCH_NAME);
    json_put_string(out, "backend", backend_name(output->all->setup.backend));
    json_put_raw(out, "config", config, strlen(config));
    encoder_close_line(out);
}

size_t output_queued(const struct output *output)
{
    return output->filling.length + output->sending.length - output->sent;
}

static size_t room_in_all(struct outputs *outputs, bool with_subscribers)
{
    size_t room = budget_share(OUTPUTS_QUEUE_MAX);
    const struct output *output;
    LIST_FOREACH (output, &outputs->list, link)
        if (with_subscribers || !output->subscribed)
            room -= MIN(room, output_queued(output));
    return room;
}

bool outputs_have_answer_room(struct outputs *outputs)
{
    return room_in_all(outputs, false) > 0;
}

/* How much OUTPUT may add now. The other queues are looked at only if its share lacks WANTED. */
static size_t room_of(const struct output *output, size_t wanted)
{
    /* What is sent at its reader's pace loses nothing. */
    if (output->refill)
        return SIZE_MAX;
    /* Once it has overflowed it must drain by half, or every other line would be a `lost`. */
    size_t queued = output_queued(output) * (output->n_dropped[DROP_SLOW_READER] > 0 ? 2 : 1);
    if (queued >= OUTPUT_QUEUE_MAX)
        return 0;
    size_t share = budget_share(OUTPUTS_QUEUE_MAX) / output->all->count;
    size_t own = share - MIN(share, queued);
    size_t shared = own < MAX(wanted, USUAL_ROOM) ? room_in_all(output->all, true) : 0;
    return MAX(own, shared);
}

void output_put_note(struct output *output, uint64_t time, const char *message)
{
    encoder_open_line(&output->filling, RECORD_NOTE);
    json_put_uint(&output->filling, "time", time);
    json_put_string(&output->filling, "message", message);
    encoder_close_line(&output->filling);
}

static void report_dropped(struct output *output)
{
    static const char *const reasons[DROP_REASON_COUNT] = {
        [DROP_SLOW_READER] = "slow_reader", [DROP_TOO_LARGE] = "too_large"};
    struct buffer *out = &output->filling;
    for (int reason = 0; reason < DROP_REASON_COUNT; reason++) {
        if (output->n_dropped[reason] == 0)
            continue;
        encoder_open_line(out, RECORD_LOST);
        json_put_uint(out, "time", output->time);
        json_put_uint(out, "count", output->n_dropped[reason]);
        json_put_string(out, "reason", reasons[reason]);
        encoder_close_line(out);
        output->tally.lost += output->n_dropped[reason];
        output->n_dropped[reason] = 0;
    }
}

void output_put_progress(struct output *output)
{
    uint64_t time = output->all->chronology.last;
    if (time < output->progress_due || room_of(output, 0) == 0)
        return;
    output->progress_due = output->is_for_history ? 0 : time + PROGRESS_INTERVAL;
    report_dropped(output);
    json_open(&output->filling, NULL, '{');
    json_put_string(&output->filling, "type", LINE_PROGRESS);
    json_put_uint(&output->filling, "time", time);
    encoder_close_line(&output->filling);
}

static void drop(struct output *output, const struct entry *entry, enum drop_reason reason)
{
    output->n_dropped[reason] += entry->facts.type == RECORD_LOST ? entry->facts.weight : 1;
    if (reason != DROP_TOO_LARGE || output->knows_too_large)
        return;
    output->knows_too_large = true;
    output_put_note(output, output->time,
                    "some records have too many frames or too long names for one line, and are "
                    "counted as lost; lower \"udepth\", or use the compact form");
}

/* Writes what has waited for room, as far as there is some. */
static void catch_up(struct output *output)
{
    for (; output->n_renamed > 0; output->n_renamed--) {
        uint32_t frame = output->renamed[output->n_renamed - 1];
        size_t length = dictionary_frame(output->encoder.dictionary, frame)->json_length;
        if (output_queued(output) > 0 && length > room_of(output, length))
            return;
        encoder_put_rename(&output->encoder, frame, &output->filling);
    }
    if (!output->owes_summary)
        return;
    report_dropped(output);
    tally_put_summary(&output->filling, &output->tally, output->end);
    output->owes_summary = false;
    output->closing = true;
}

/* Even a reader that has stopped must not keep a dictionary that has been replaced. */
static void leave_dictionary(struct output *output)
{
    if (output->n_renamed > 0)
        output_put_note(output, output->time,
                        "this reader's queue was full for long, so names that came late are "
                        "missing from the records before this; read faster");
    output->n_renamed = 0;
    encoder_forget(&output->encoder, &output->filling);
}

void output_put(struct output *output, const struct entry *entry)
{
    if (output->encoder.dictionary != entry->dictionary)
        leave_dictionary(output);
    output->time = entry->facts.time;
    size_t length = encoder_measure(&output->encoder, entry);
    if (length > budget_share(OUTPUT_RECORD_MAX)) {
        drop(output, entry, DROP_TOO_LARGE);
        return;
    }
    size_t room = room_of(output, length);
    if (length <= room)
        report_dropped(output);
    if (length <= room && encoder_put_entry(&output->encoder, entry, room, &output->filling))
        entry_count(entry, &output->tally);
    else
        drop(output, entry, DROP_SLOW_READER);
}

void output_put_rename(struct output *output, const struct dictionary *dictionary, uint32_t frame)
{
    if (!encoder_may_know(&output->encoder, dictionary, frame))
        return;
    *ARRAY_PUSH(output->renamed, output->n_renamed, output->renamed_capacity) = frame;
    catch_up(output);
}

void output_fail(struct output *output, const struct error *error)
{
    buffer_done(&output->filling);
    query_put_failure(&output->filling, error);
    output->closing = true;
}

void output_end_stream(struct output *output, uint64_t time)
{
    output->end = time;
    output->subscribed = false;
    output->owes_summary = true;
    catch_up(output);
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
    if (output_queued(output) == 0)
        report_dropped(output);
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
        catch_up(output);
        if (output_queued(output) == 0)
            report_dropped(output);
    }
    if (output->closing)
        output_free(output);
}
