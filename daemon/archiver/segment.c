#include "daemon/archiver/segment.h"

#include "daemon/archiver/spool.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"
#include "proto/query/stream/decoder.h"
#include "proto/query/stream/members.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zstd.h>

/* In UTC, and without the colons that some tools would take for a host's name. */
#define NAME_TIME_FORMAT "%Y%m%dT%H%M%S"

static const char *const kind_endings[SEGMENT_KIND_COUNT] = {
    [SEGMENT_ORDINARY] = ".kperf",
    [SEGMENT_INCIDENT] = "-incident.kperf",
    [SEGMENT_COLLECTED] = "-incident-saved.kperf",
};

static const char *const pause_names[PAUSE_COUNT] = {
    [PAUSE_STOPPED] = "stopped",
    [PAUSE_SUSPENDED] = "suspended",
    [PAUSE_UNWRITABLE] = "unwritable",
};

void segment_make_name(struct segment *segment)
{
    uint64_t wall = MIN(segment->start.wall + segment->cause_time, WALL_MAX);
    struct tm parts;
    char date[32];
    strftime(date, sizeof(date), NAME_TIME_FORMAT,
             gmtime_r(&(time_t){(time_t)(wall / SECOND)}, &parts));
    snprintf(segment->name, sizeof(segment->name), "%s.%03" PRIu64 "Z-%06" PRIu64 "%s", date,
             wall % SECOND / MILLISECOND, segment->number, kind_endings[segment->kind]);
}

bool segment_read_name(struct segment *segment, const char *name)
{
    struct tm parts = {0};
    char *at = strptime(name, NAME_TIME_FORMAT ".", &parts);
    uint64_t milliseconds = at ? strtoull(at, &at, 10) : 0;
    if (!at || !text_after(at, "Z-"))
        return false;
    *segment = (struct segment){.number = strtoull(at + strlen("Z-"), &at, 10),
                                .start.wall =
                                    (uint64_t)timegm(&parts) * SECOND + milliseconds * MILLISECOND};
    int kind = text_find(at, kind_endings, SEGMENT_KIND_COUNT);
    segment->kind = MAX(kind, 0);
    segment_make_name(segment);
    return segment->start.wall <= WALL_MAX && text_equal(segment->name, name);
}

static void put_decimal(struct buffer *out, const char *key, uint64_t value)
{
    json_put_key(out, key);
    buffer_printf(out, "\"%" PRIu64 "\"", value);
}

static void put_facts(struct buffer *out, const struct segment *segment)
{
    json_open(out, "history", '{');
    json_put_string(out, "boot", segment->start.boot);
    put_decimal(out, "uptime", segment->start.uptime);
    json_put_string(out, "after", pause_names[segment->pause]);
    if (segment->kind != SEGMENT_ORDINARY) {
        json_put_string(out, "cause", segment->cause);
        json_put_uint(out, "cause_time", segment->cause_time);
    }
    json_close(out, '}');
}

void segment_put_header(struct buffer *out, struct span session, int64_t time, uint64_t wall,
                        const struct segment *segment)
{
    json_open(out, NULL, '{');
    struct span key;
    struct span value;
    for (struct span_cursor cursor = span_enter(session);
         span_next_member(&cursor, &key, &value);) {
        if (span_is(key, "start")) {
            put_decimal(out, "start", MAX((int64_t)(span_uint(value) + (uint64_t)time), 0));
        } else if (span_is(key, "wall_start")) {
            json_put_string(out, "wall_start", wall_format_utc(wall).text);
        } else if (!span_is(key, "time") && !span_is(key, "history")) {
            json_put_raw(out, NULL, key.text, value.text + value.length - key.text);
        }
    }
    if (segment)
        put_facts(out, segment);
    buffer_append_string(out, "}\n");
}

static void read_header(struct segment *segment, struct span session)
{
    AUTO_BUFFER struct buffer text = {0};
    struct span facts = span_member(session, "history");
    snprintf(segment->start.boot, sizeof(segment->start.boot), "%s",
             span_string(span_member(facts, "boot"), &text) ?: "");
    segment->start.uptime = span_uint(span_member(facts, "uptime"));
    segment->start.wall = members_wall_start(session);
    int pause =
        text_find(span_string(span_member(facts, "after"), &text) ?: "", pause_names, PAUSE_COUNT);
    segment->pause = MAX(pause, PAUSE_NONE);
    snprintf(segment->cause, sizeof(segment->cause), "%s",
             span_string(span_member(facts, "cause"), &text) ?: "");
    segment->cause_time = span_uint(span_member(facts, "cause_time"));
}

int segment_open(int folder, const struct segment *segment)
{
    int fd = openat(folder, segment->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int segment_reader_init(struct segment_reader *reader, int fd, struct error *error)
{
    *reader = (struct segment_reader){{fd}, {FRAMING_LINES, STREAM_LINE_MAX}};
    return fd < 0 ? error_from_errno(error, fd, "cannot open it") : 0;
}

int segment_reader_next(struct segment_reader *reader, enum record_type *type, struct span *line,
                        struct error *error)
{
    int result = 0;
    while (!reader->has_ended && (result = framing_next(&reader->lines, line, error)) == 0) {
        result = unpacker_read(&reader->unpacker, &reader->lines.input, error);
        if (result == 0)
            return error_set(error, ERROR_INTERNAL, "%s",
                             reader->unpacker.damage ?: "it is cut short");
        if (result < 0)
            break;
    }
    if (result <= 0)
        return result;
    *type = record_type_of(*line);
    if (!span_is_valid(*line) || reader->has_begun == (*type == RECORD_SESSION))
        return error_set(error, ERROR_INTERNAL, "it has a line that does not belong there");
    if (!reader->has_begun && span_uint(span_member(*line, "format")) > STREAM_FORMAT)
        return error_set(error, ERROR_UNSUPPORTED, "a later version of kperfd wrote it");
    reader->has_begun = true;
    reader->has_ended = *type == RECORD_SUMMARY;
    return 1;
}

void segment_reader_done(struct segment_reader *reader)
{
    unpacker_done(&reader->unpacker);
    framing_done(&reader->lines);
}

static void cover(struct segment *segment, struct span record)
{
    segment->length =
        MAX(segment->length, MIN(span_uint(span_member(record, "time")), DURATION_MAX));
}

/* The summary is the last frame. */
static bool read_ending(struct segment *segment, int fd)
{
    char ending[SPOOL_ENDING_MAX];
    char text[SPOOL_ENDING_MAX];
    ssize_t size = pread(fd, ending, sizeof(ending),
                         (off_t)(segment->bytes - MIN(segment->bytes, sizeof(ending))));
    uint32_t magic = htole32(ZSTD_MAGICNUMBER);
    ssize_t at = size - (ssize_t)sizeof(magic);
    while (at >= 0 && memcmp(ending + at, &magic, sizeof(magic)) != 0)
        at--;
    size_t length = at < 0 ? 0 : ZSTD_decompress(text, sizeof(text), ending + at, size - at);
    if (ZSTD_isError(length) || record_type_of((struct span){text, length}) != RECORD_SUMMARY)
        return false;
    cover(segment, (struct span){text, length});
    return true;
}

int segment_examine(struct segment *segment, int folder, bool thorough, struct error *error)
{
    CLEANUP(segment_reader_done) struct segment_reader reader;
    struct stat status;
    enum record_type type;
    struct span line;
    if (fstatat(folder, segment->name, &status, 0) == 0)
        segment->bytes = status.st_size;
    if (segment_reader_init(&reader, segment_open(folder, segment), error) < 0)
        return error_code(error);
    bool has_ending = read_ending(segment, reader.unpacker.fd);
    if (segment_reader_next(&reader, &type, &line, error) < 0)
        return error_code(error);
    read_header(segment, line);
    int result = has_ending && !thorough ? 0 : 1;
    while (result > 0 && (result = segment_reader_next(&reader, &type, &line, error)) > 0)
        cover(segment, line);
    return result;
}
