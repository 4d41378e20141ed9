#include "daemon/archiver/extract.h"

#include "daemon/ipc/tally.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"
#include "proto/wire/names.h"

#include <inttypes.h>
#include <sys/param.h>

#define PIECE_BYTES (128 * KIB)
/* Less than these is the jitter of reading two clocks. */
#define GAP_MIN MILLISECOND
#define CLOCK_CHANGE_MIN (10 * MILLISECOND)

struct extraction {
    struct extract *extract;
    struct copier copier;
    uint64_t covered;     /* up to here, on the segments' line, all is there or has been stated */
    char *gap_cause;      /* if damage came after that */
    uint64_t wall;        /* at the window's start, by the clock as it was last set */
    struct buffer config; /* empty until the header has been written */
};

static int pass_on(struct extraction *state, enum extract_part part, struct error *error)
{
    return state->extract->write(state->extract->user, &state->copier.out, part, error);
}

/* The caller may add members, and ends the line. */
static struct buffer *begin_note(struct extraction *state, uint64_t place, const char *message)
{
    struct buffer *out = &state->copier.out;
    json_open(out, NULL, '{');
    json_put_string(out, "type", record_type_names[RECORD_NOTE]);
    json_put_uint(out, "time", place - state->extract->from);
    json_put_string(out, "message", message);
    return out;
}

static void put_note(struct extraction *state, uint64_t place, const char *message)
{
    buffer_append_string(begin_note(state, place, message), "}\n");
}

static void state_gap(struct extraction *state, uint64_t end, const char *cause)
{
    AUTO_FREE char *damage = TAKE(state->gap_cause);
    if (end >= state->covered + GAP_MIN) {
        struct buffer *out = begin_note(state, end, damage ?: cause);
        json_put_uint(out, "gap", end - state->covered);
        buffer_append_string(out, "}\n");
    }
    state->covered = MAX(state->covered, end);
}

static void state_clock(struct extraction *state, const struct segment *segment)
{
    uint64_t wall = segment->start.wall - (segment->place - state->extract->from);
    int64_t step = (int64_t)(wall - state->wall);
    if (llabs(step) < (int64_t)CLOCK_CHANGE_MIN)
        return;
    AUTO_FREE char *message = xasprintf("the clock was set %s by %s", step > 0 ? "forward" : "back",
                                        duration_format_long(llabs(step)).text);
    struct buffer *out = begin_note(state, state->covered, message);
    json_put_string(out, "wall",
                    wall_format_utc(wall + (state->covered - state->extract->from)).text);
    buffer_append_string(out, "}\n");
    state->wall = wall;
}

static int begin_recording(struct extraction *state, const struct segment *segment,
                           struct span session, struct error *error)
{
    const struct extract *extract = state->extract;
    segment_put_header(&state->copier.out, session, (int64_t)(extract->from - segment->place),
                       extract->wall, extract->becomes);
    if (pass_on(state, PART_HEADER, error) < 0)
        return error_code(error);
    copier_begin(&state->copier);
    if (extract->note)
        put_note(state, extract->from, extract->note);
    return 0;
}

static int begin_source(struct extraction *state, const struct source *source, struct span session,
                        struct error *error)
{
    bool is_first = state->config.length == 0;
    if (is_first && begin_recording(state, &source->segment, session, error) < 0)
        return error_code(error);
    state_gap(state, MAX(source->segment.place, state->extract->from), source->gap_before);
    state_clock(state, &source->segment);
    struct span config = span_member(session, "config");
    AUTO_FREE char *text = xstrndup(config.text ?: "{}", config.length ?: strlen("{}"));
    if (!is_first && !text_equal(text, buffer_string(&state->config)))
        put_note(state, state->covered,
                 "the session's configuration changed; this recording names only the first");
    buffer_clear(&state->config);
    buffer_append_string(&state->config, text);
    return 0;
}

static bool is_wait(struct span sample)
{
    struct span trigger = span_member(sample, "trigger");
    return span_member(sample, "off_cpu").text &&
           !span_is(trigger, trigger_names[TRIGGER_KDEBUG]) &&
           !span_is(trigger, trigger_names[TRIGGER_COUNTER]);
}

/* A wait counts only from the window's start, ELAPSED before its end, as it would in a view. */
static struct span cut_wait(struct span sample, uint64_t elapsed, struct buffer *storage)
{
    struct span weight = span_member(sample, "weight");
    if (span_uint(weight) <= elapsed || !is_wait(sample))
        return sample;
    const char *rest = weight.text + weight.length;
    buffer_append(storage, sample.text, weight.text - sample.text);
    buffer_printf(storage, "%" PRIu64, elapsed);
    buffer_append(storage, rest, sample.text + sample.length - rest);
    return (struct span){storage->data, storage->length};
}

/* Returns false for a line that makes no sense. */
static bool take_line(struct extraction *state, const struct segment *segment,
                      enum record_type type, struct span line)
{
    const struct extract *extract = state->extract;
    if (!record_has_time(type))
        return copier_learn(&state->copier, type, line);
    uint64_t place = segment->place + MIN(span_uint(span_member(line, "time")), segment->length);
    state->covered = MAX(state->covered, MIN(place, extract->to));
    if (place >= extract->to || (place < extract->from && type != RECORD_NOTE))
        return true;
    AUTO_BUFFER struct buffer storage = {0};
    if (type == RECORD_SAMPLE)
        line = cut_wait(line, place - extract->from, &storage);
    return copier_put(&state->copier, type, line, (int64_t)(segment->place - extract->from));
}

/* Damage is no failure. The source is read to its end, for the names that came late. */
static int copy_source(struct extraction *state, struct source *source, struct error *error)
{
    const struct segment *segment = &source->segment;
    int fd =
        source->fd != -1 ? take_fd(&source->fd) : segment_open(state->extract->folder, segment);
    CLEANUP(segment_reader_done) struct segment_reader reader;
    struct error damage;
    enum record_type type;
    struct span line;
    int result = segment_reader_init(&reader, fd, &damage);
    while (result >= 0 && (result = segment_reader_next(&reader, &type, &line, &damage)) > 0) {
        if (type == RECORD_SESSION && begin_source(state, source, line, error) < 0)
            return error_code(error);
        if (!take_line(state, segment, type, line))
            result = error_set(&damage, ERROR_INTERNAL, "a record uses what is not defined");
        if (state->copier.out.length >= PIECE_BYTES && pass_on(state, PART_RECORDS, error) < 0)
            return error_code(error);
    }
    if (result < 0) {
        source->damage = xstrdup(damage.message);
        free(state->gap_cause);
        state->gap_cause = xasprintf("the segment %s is %s", segment->name,
                                     result == -ERROR_NOT_FOUND ? "gone" : "damaged");
    } else {
        state->covered = MAX(state->covered, MIN(segment_end(segment), state->extract->to));
    }
    return pass_on(state, PART_SOURCE_END, error);
}

static void extraction_done(struct extraction *state)
{
    copier_done(&state->copier);
    buffer_done(&state->config);
    free(state->gap_cause);
}

int extract_run(struct extract *extract, struct error *error)
{
    CLEANUP(extraction_done)
    struct extraction state = {extract, .covered = extract->from, .wall = extract->wall};
    ARRAY_FOREACH (source, extract->sources, extract->n_sources)
        if (copy_source(&state, source, error) < 0)
            return error_code(error);
    if (state.config.length == 0)
        return error_set(error, ERROR_NOT_FOUND, "%s", state.gap_cause ?: extract->gap_after);
    state_gap(&state, extract->to, extract->gap_after);
    if (pass_on(&state, PART_SOURCE_END, error) < 0)
        return error_code(error);
    tally_put_summary(&state.copier.out, &state.copier.tally, extract->to - extract->from);
    return pass_on(&state, PART_SUMMARY, error);
}

void extract_done(struct extract *extract)
{
    ARRAY_FOREACH (source, extract->sources, extract->n_sources) {
        close_fd(&source->fd);
        free(source->damage);
    }
    free(extract->sources);
    free(extract->note);
    close_fd(&extract->folder);
}
