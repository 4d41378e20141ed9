#include "daemon/archiver/keeper.h"

#include "daemon/ipc/tally.h"
#include "proto/query/stream/decoder.h"
#include "proto/query/stream/members.h"

#include <sys/param.h>

#define READ_BYTES (64 * KIB)
/* A little less than the longest that a worker leaves between two lines of progress. */
#define WRITE_INTERVAL (400 * MILLISECOND)
#define RETRY_INTERVAL SECOND
#define UNWRITTEN_TEXT_MAX (128 * KIB)
/* A stream cannot be ahead of the clock. One that claimed to be would age the whole history. */
#define LEAD_MAX MINUTE

static void close_segment(struct keeper *keeper)
{
    spool_free(TAKE(keeper->spool));
    keeper->shelf->last_is_open = false;
}

static void fail(struct keeper *keeper, const struct error *error)
{
    keeper->shelf->n_unstored += keeper->n_unwritten;
    keeper->n_unwritten = 0;
    keeper->pause = PAUSE_UNWRITABLE;
    shelf_note_problem(keeper->shelf, error);
    close_segment(keeper);
}

static int write_lines(struct keeper *keeper, struct segment *segment, struct error *error)
{
    AUTO_BUFFER struct buffer summary = {0};
    uint64_t length = keeper->time - keeper->segment_start;
    tally_put_summary(&summary, &keeper->copier.tally, length);
    if (spool_write(keeper->spool, &keeper->copier.out, &summary, error) < 0)
        return error_code(error);
    segment->length = length;
    segment->bytes = spool_size(keeper->spool);
    return 0;
}

static int begin_segment(struct keeper *keeper, struct error *error)
{
    struct shelf *shelf = keeper->shelf;
    if (shelf_open(shelf, error) < 0)
        return error_code(error);
    const struct segment *last = shelf_last(shelf);
    struct segment segment = {
        .number = last ? last->number + 1 : 1, .start = keeper->start, .pause = keeper->pause};
    segment.start.uptime += keeper->time;
    segment.start.wall += keeper->time;
    segment_make_name(&segment);
    keeper->segment_start = keeper->time;

    struct buffer *out = &keeper->copier.out;
    buffer_clear(out);
    segment_put_header(out, (struct span){keeper->session.data, keeper->session.length},
                       (int64_t)keeper->time, segment.start.wall, &segment);
    if (spool_create(shelf->folder, segment.name, out, &keeper->spool, error) < 0)
        return error_code(error);
    copier_begin(&keeper->copier);
    if (write_lines(keeper, &segment, error) < 0) {
        unlinkat(shelf->folder, segment.name, 0);
        return error_code(error);
    }
    shelf_add(shelf, &segment);
    shelf->last_is_open = true;
    keeper->pause = PAUSE_NONE;
    return 0;
}

static void write_step(struct keeper *keeper)
{
    struct error error;
    if (!keeper->spool)
        return;
    if (write_lines(keeper, shelf_last(keeper->shelf), &error) < 0)
        fail(keeper, &error);
    else
        shelf_note_problem(keeper->shelf, NULL);
    keeper->n_unwritten = 0;
}

static bool segment_is_full(const struct keeper *keeper)
{
    const struct segment *segment = shelf_last(keeper->shelf);
    return segment->length >= shelf_segment_length_max(keeper->shelf) ||
           segment->bytes >= shelf_segment_bytes_max(keeper->shelf);
}

/* Writes what there is, and sees to it that a segment is open for more. */
static void step(struct keeper *keeper)
{
    bool is_retry = !keeper->spool;
    write_step(keeper);
    if (keeper->spool && segment_is_full(keeper)) {
        close_segment(keeper);
        is_retry = true;
    }
    struct error error;
    if (is_retry && begin_segment(keeper, &error) < 0)
        fail(keeper, &error);
    keeper->last_step = keeper->time;
    keeper->has_stepped = true;
    shelf_prune(keeper->shelf);
    shelf_send_status(keeper->shelf);
}

/* What the stream's start would have as its uptime, had every suspend so far come before it. */
static uint64_t latest_uptime(const struct keeper *keeper)
{
    return keeper->origin + (clock_read(CLOCK_BOOTTIME) - clock_now());
}

static void on_session(struct keeper *keeper, struct span line)
{
    buffer_append(&keeper->session, line.text, line.length);
    memcpy(keeper->start.boot, keeper->shelf->boot, sizeof(keeper->start.boot));
    keeper->origin = MIN(span_uint(span_member(line, "start")), clock_now());
    keeper->start.uptime = latest_uptime(keeper);
    keeper->start.wall = members_wall_start(line);
}

static void on_clock_changed(struct keeper *keeper, struct span note, uint64_t wall)
{
    write_step(keeper);
    close_segment(keeper);
    uint64_t suspended = MIN(span_uint(span_member(note, "suspended")), DURATION_MAX);
    keeper->start.uptime = MIN(keeper->start.uptime + suspended, latest_uptime(keeper));
    keeper->start.wall = wall - keeper->time;
    if (suspended > 0)
        keeper->pause = PAUSE_SUSPENDED;
    step(keeper);
}

static void on_incident(struct keeper *keeper, struct span line)
{
    uint64_t n_skipped = span_uint(span_member(line, "skipped"));
    keeper->shelf->n_skipped += n_skipped - keeper->n_skipped_by_worker + !keeper->spool;
    keeper->n_skipped_by_worker = n_skipped;
    if (!keeper->spool)
        return;
    uint64_t shift = shelf_last(keeper->shelf)->place - keeper->segment_start;
    struct incident incident = {.time = span_uint(span_member(line, "time")) + shift,
                                .to = span_uint(span_member(line, "to")) + shift + 1};
    uint64_t lead = span_uint(span_member(line, "time")) - span_uint(span_member(line, "from"));
    incident.from = incident.time - MIN(incident.time, lead);
    AUTO_BUFFER struct buffer cause = {0};
    snprintf(incident.cause, sizeof(incident.cause), "%s",
             span_string(span_member(line, "cause"), &cause) ?: "trigger");
    keeper->on_incident(keeper->user, &incident);
}

static bool on_record(struct keeper *keeper, enum record_type type, struct span line)
{
    uint64_t wall = 0;
    if (type == RECORD_NOTE && members_read_date(span_member(line, "wall"), &wall)) {
        on_clock_changed(keeper, line, wall);
        return true;
    }
    if (!keeper->has_stepped && type != RECORD_NOTE)
        step(keeper);
    if (!keeper->spool && type != RECORD_NOTE) {
        keeper->shelf->n_unstored++;
        return true;
    }
    keeper->n_unwritten += keeper->spool != NULL;
    return copier_put(&keeper->copier, type, line, -(int64_t)keeper->segment_start);
}

static void on_progress(struct keeper *keeper)
{
    uint64_t interval = !keeper->spool ? RETRY_INTERVAL : keeper->is_awaited ? 0 : WRITE_INTERVAL;
    if (!keeper->has_stepped || keeper->time - keeper->last_step >= interval)
        step(keeper);
}

static void limit_unwritten(struct keeper *keeper)
{
    struct buffer *out = &keeper->copier.out;
    if (!keeper->spool)
        buffer_clear(out);
    else if (out->length >= MIN(UNWRITTEN_TEXT_MAX, keeper->shelf->limits.max_bytes / 4))
        step(keeper);
}

/* A worker is not trusted. Returns false for a line that no sound one writes. */
static bool take_line(struct keeper *keeper, struct span line)
{
    enum record_type type = record_type_of(line);
    if (!span_is_valid(line) || (type == RECORD_SESSION) != (keeper->session.length == 0) ||
        !copier_learn(&keeper->copier, type, line))
        return false;
    if (type == RECORD_SESSION)
        on_session(keeper, line);
    uint64_t time = span_uint(span_member(line, "time"));
    if (time > clock_now() - keeper->origin + LEAD_MAX)
        return false;
    keeper->time = MAX(keeper->time, time);
    if (record_has_time(type) && !on_record(keeper, type, line))
        return false;
    if (span_is(span_member(line, "type"), LINE_PROGRESS))
        on_progress(keeper);
    else if (span_is(span_member(line, "type"), LINE_INCIDENT))
        on_incident(keeper, line);
    limit_unwritten(keeper);
    return true;
}

/* Writes what it has been given, and closes the stream. */
static void finish_stream(struct keeper *keeper)
{
    write_step(keeper);
    close_segment(keeper);
    shelf_prune(keeper->shelf);
    shelf_send_status(keeper->shelf);
    close_fd(&keeper->stream);
    framing_done(&keeper->lines);
    copier_done(&keeper->copier);
    buffer_done(&keeper->session);
    *keeper = (struct keeper){keeper->shelf, keeper->on_incident, keeper->user, -1};
}

bool keeper_read(struct keeper *keeper)
{
    struct buffer *input = &keeper->lines.input;
    ssize_t size = read(keeper->stream, buffer_reserve(input, READ_BYTES), READ_BYTES);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    input->length += MAX(size, 0);
    struct span line;
    struct error error;
    int result;
    while ((result = framing_next(&keeper->lines, &line, &error)) > 0 && take_line(keeper, line))
        ;
    if (result != 0 || size <= 0)
        finish_stream(keeper);
    if (result != 0) {
        error_format(&error, ERROR_INTERNAL,
                     "the session's worker wrote a malformed record; stop the session, and reload");
        shelf_note_problem(keeper->shelf, &error);
        shelf_send_status(keeper->shelf);
    }
    return keeper->stream >= 0;
}

void keeper_follow(struct keeper *keeper, int stream, enum pause pause)
{
    while (keeper->stream >= 0 && keeper_read(keeper))
        ;
    finish_stream(keeper);
    keeper->stream = stream;
    keeper->pause = pause;
    keeper->lines = (struct framing){FRAMING_LINES, WORKER_LINE_MAX};
}
