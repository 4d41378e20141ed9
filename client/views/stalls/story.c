#include "client/views/stalls/story.h"

#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/query/stream/members.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

/* As wide as the time of day and the gap after it. */
#define INDENT "              "
/* A hog is named if runnable time is at least this share of the stall. */
#define HOG_SHARE_DIVISOR 10
/* A function that took no more than this share of a wait does not explain it. */
#define MEANWHILE_SHARE_DIVISOR 20

struct telling {
    const struct stall_story *story;
    const struct decoder *decoder;
    const struct stream_record *record;
    struct buffer *out;
    uint64_t duration;
    uint64_t blocked;
    uint64_t runnable;
    uint64_t running;
    uint64_t n_waits;
    bool is_for_gil;
};

static void put_time_of_day(struct buffer *out, uint64_t wall)
{
    time_t seconds = (time_t)(wall / SECOND);
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    buffer_printf(out, "%02d:%02d:%02d.%03" PRIu64, parts.tm_hour, parts.tm_min, parts.tm_sec,
                  wall % SECOND / MILLISECOND);
}

static void put_member(struct buffer *out, struct span object, const char *key, const char *absent)
{
    AUTO_BUFFER struct buffer storage = {0};
    text_append_printable(out, span_string(span_member(object, key), &storage) ?: absent);
}

static void put_waiter(const struct telling *telling)
{
    const struct stream_thread *thread = telling->record->thread;
    put_member(telling->out, telling->record->json, "process", thread->comm);
    buffer_append_char(telling->out, '/');
    bool is_main = thread->tid == thread->pid && thread->tid != 0;
    text_append_printable(telling->out, is_main ? "main" : thread->comm);
}

static void put_times(const struct telling *telling)
{
    struct buffer *out = telling->out;
    const char *unit_name = "ms";
    double unit = MILLISECOND;
    if (telling->duration < MILLISECOND) {
        unit_name = "us";
        unit = MICROSECOND;
    } else if (telling->duration >= 10 * SECOND) {
        unit_name = "s";
        unit = SECOND;
    }
    double total = (double)telling->duration / unit;
    bool is_partial = span_member(telling->record->json, "began_earlier").text ||
                      span_member(telling->record->json, "unfinished").text;
    buffer_printf(out, "  %s%.*f %s = ", is_partial ? "at least " : "", total < 10, total,
                  unit_name);
    if (telling->blocked > 0) {
        buffer_printf(out, "%.1f ", (double)telling->blocked / unit);
        if (telling->is_for_gil)
            buffer_append_string(out, "waiting for the GIL");
        else
            put_member(out, telling->record->json, "syscall", "blocked");
        if (telling->n_waits > 1 && !telling->is_for_gil)
            buffer_printf(out, " (%" PRIu64 " waits)", telling->n_waits);
    }
    if (telling->runnable > 0)
        buffer_printf(out, "%s%.1f runnable", telling->blocked > 0 ? " + " : "",
                      (double)telling->runnable / unit);
    if (telling->running > 0)
        buffer_printf(out, " + %.1f running", (double)telling->running / unit);
}

static void put_place(struct buffer *out, const char *before, struct place place)
{
    if (!place.function)
        return;
    buffer_append_string(out, before);
    text_append_printable(out, place.function);
    if (!place.caller)
        return;
    buffer_append_string(out, " < ");
    text_append_printable(out, place.caller);
}

/* A span of a stall, counted back from its end. */
struct stretch {
    const char *name;
    uint64_t before_end;
    uint64_t length;
};

/* NAMED is a function that the line has already named; it may be null. */
static void put_meanwhile(const struct telling *telling, uint32_t tid, struct stretch stretch,
                          const char *named)
{
    uint64_t to = telling->record->time - MIN(telling->record->time, stretch.before_end);
    struct place place = {0};
    uint64_t spent = activity_find(&telling->story->activity, tid, to - MIN(to, stretch.length), to,
                                   decoder_allowance(telling->decoder), &place);
    if (stretch.length == 0 || spent <= stretch.length / MEANWHILE_SHARE_DIVISOR)
        return;
    if (text_equal(place.caller, named) || text_equal(place.function, named))
        place.caller = NULL;
    buffer_printf(telling->out, ", which spent %.0f%% of %s",
                  100 * MIN(1, (double)spent / (double)stretch.length), stretch.name);
    put_place(telling->out, " in ", place);
}

/* Returns the thread's id, or 0 if the stream does not give it. */
static uint32_t put_party(const struct telling *telling, struct span party)
{
    const struct stream_thread *thread =
        decoder_thread(telling->decoder, span_member(party, "who"));
    if (thread) {
        text_append_printable(telling->out, thread->comm);
    } else if (span_member(party, "interrupt").text) {
        buffer_append_string(telling->out, "interrupt (");
        put_member(telling->out, party, "interrupt", "");
        buffer_append_char(telling->out, ')');
    } else {
        put_member(telling->out, party, "comm", "an unknown thread");
    }
    return thread ? thread->tid : 0;
}

static void put_stack(const struct telling *telling, const struct stream_stack *stack)
{
    if (!telling->story->shows_stacks || !stack)
        return;
    struct allowance *allowance = decoder_allowance(telling->decoder);
    for (struct stack_cursor at = stack_begin(stack);
         at.depth > 0 && allowance_covers_frame(allowance, telling->out->length);) {
        const struct stream_frame *frame = stack_next(&at);
        buffer_append_string(telling->out, INDENT "    ");
        text_append_printable(telling->out, frame_label(frame));
        if (frame->file) {
            buffer_append_string(telling->out, "  ");
            text_append_printable(telling->out, frame->file);
            buffer_printf(telling->out, ":%" PRIu32, frame->line);
        }
        buffer_append_char(telling->out, '\n');
    }
}

static void put_waker(const struct telling *telling)
{
    struct span waker = span_member(telling->record->json, "waker");
    if (!waker.text)
        return;
    buffer_append_string(telling->out,
                         telling->is_for_gil ? INDENT "held by " : INDENT "woken by ");
    uint32_t tid = put_party(telling, waker);
    /* Python's threads mostly have one name. */
    if (telling->is_for_gil && tid != 0)
        buffer_printf(telling->out, " (%" PRIu32 ")", tid);
    const struct stream_stack *stack =
        decoder_stack(telling->decoder, span_member(waker, "ustack"));
    const char *function = place_of(stack, true).function;
    put_place(telling->out, " in ", (struct place){function, NULL});
    struct stretch stretch = {"the wait", telling->runnable, telling->blocked};
    if (telling->n_waits > 1)
        stretch = (struct stretch){"the wait", 0, telling->duration};
    put_meanwhile(telling, tid, stretch, function);
    buffer_append_char(telling->out, '\n');
    put_stack(telling, stack);
}

static void put_hog(const struct telling *telling)
{
    struct span hog = span_member(telling->record->json, "hog");
    if (!hog.text || (telling->runnable < telling->duration / HOG_SHARE_DIVISOR &&
                      telling->runnable < telling->story->threshold))
        return;
    buffer_append_string(telling->out, INDENT "kept off its CPU by ");
    uint32_t tid = put_party(telling, hog);
    struct stretch stretch = {"that time", 0, telling->runnable};
    if (telling->n_waits > 1)
        stretch = (struct stretch){"the wait", 0, telling->duration};
    put_meanwhile(telling, tid, stretch, NULL);
    buffer_append_char(telling->out, '\n');
}

static void tell(const struct telling *telling)
{
    const struct stream_record *record = telling->record;
    put_time_of_day(telling->out, telling->story->wall_start + record->time);
    buffer_append_string(telling->out, "  ");
    put_waiter(telling);
    put_times(telling);
    put_place(telling->out, "  in ", place_of(record->ustack ?: record->kstack, true));
    buffer_append_char(telling->out, '\n');
    put_stack(telling, record->kstack);
    put_stack(telling, record->ustack);
    if (span_member(record->json, "unfinished").text)
        buffer_append_string(telling->out, INDENT "still blocked\n");
    put_waker(telling);
    put_hog(telling);
}

static void add_stall(struct stall_story *story, const struct decoder *decoder,
                      const struct stream_record *record, struct buffer *out)
{
    struct telling telling = {
        .story = story,
        .decoder = decoder,
        .record = record,
        .out = out,
        .duration = span_uint(span_member(record->json, "duration")),
        .blocked = span_uint(span_member(record->json, "blocked")),
        .runnable = span_uint(span_member(record->json, "runnable")),
        .running = span_uint(span_member(record->json, "running")),
        .n_waits = span_uint(span_member(record->json, "waits")),
        .is_for_gil = span_is(span_member(record->json, "lock"), "gil"),
    };
    if (!record->thread || telling.duration < story->threshold)
        return;
    story->n_over++;
    if (span_member(record->json, "idle").text && !story->shows_idle)
        story->n_hidden++;
    else
        tell(&telling);
}

void stall_story_add(struct stall_story *story, const struct decoder *decoder,
                     const struct stream_record *record, struct buffer *out)
{
    if (record->type == RECORD_SESSION)
        story->wall_start = members_wall_start(record->json);
    else if (record->type == RECORD_SAMPLE)
        activity_add(&story->activity, record);
    else if (record->type == RECORD_STALL)
        add_stall(story, decoder, record, out);
}

void stall_story_done(struct stall_story *story)
{
    activity_done(&story->activity);
}
