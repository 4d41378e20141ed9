#include "client/views/stalls/story.h"

#include "client/views/stalls/words.h"
#include "proto/base/duration.h"
#include "proto/base/text.h"
#include "proto/query/recording/coverage.h"
#include "proto/query/waits/idle.h"

#include <inttypes.h>
#include <sys/param.h>

/* As wide as the time of day and the gap after it. */
#define INDENT "              "
/* A hog is named if runnable time is at least this share of the stall. */
#define HOG_SHARE_DIVISOR 10
/* A function that took no more than this share of a wait does not explain it. */
#define MEANWHILE_SHARE_DIVISOR 20

struct telling {
    const struct stall_story *story;
    const struct stall *stall;
    struct span json;
    struct allowance *allowance;
    struct buffer *out;
    uint64_t n_waits;
};

/* A line gives the date when that is not the one of the stall before, or of the start. */
static void put_time_of_day(struct stall_story *story, uint64_t time, struct buffer *out)
{
    uint64_t wall = anchor_wall(story->clock, time);
    struct wall_text shown = wall_format_local(wall, 3);
    char *rest = shown.text;
    const char *date = strsep(&rest, " ");
    if (story->day != wall_local_day(wall))
        buffer_printf(out, "%s\n", date);
    story->day = wall_local_day(wall);
    buffer_append_string(out, strsep(&rest, " "));
}

static void put_times(const struct telling *telling)
{
    const struct stall *stall = telling->stall;
    struct buffer *out = telling->out;
    const char *unit_name = "ms";
    double unit = MILLISECOND;
    if (stall->duration < MILLISECOND) {
        unit_name = "us";
        unit = MICROSECOND;
    } else if (stall->duration >= 10 * SECOND) {
        unit_name = "s";
        unit = SECOND;
    }
    double total = (double)stall->duration / unit;
    uint64_t running = span_uint(span_member(telling->json, "running"));
    buffer_printf(out,
                  "  %s%.*f %s = ", stall->began_earlier || stall->is_unfinished ? "at least " : "",
                  total < 10, total, unit_name);
    if (stall->blocked > 0) {
        buffer_printf(out, "%.1f ", (double)stall->blocked / unit);
        words_append_call(out, stall);
        if (telling->n_waits > 1 && !stall->is_for_gil)
            buffer_printf(out, " (%" PRIu64 " waits)", telling->n_waits);
    }
    if (stall->runnable > 0)
        buffer_printf(out, "%s%.1f runnable", stall->blocked > 0 ? " + " : "",
                      (double)stall->runnable / unit);
    if (running > 0)
        buffer_printf(out, " + %.1f running", (double)running / unit);
}

/* A span of a stall, counted back from its end. */
struct stretch {
    const char *name;
    uint64_t before_end;
    uint64_t length;
};

/* NAMED is a function that the line has already named; it may be null. */
static void put_meanwhile(const struct telling *telling, const struct stream_thread *thread,
                          struct stretch stretch, const char *named)
{
    if (telling->n_waits > 1)
        stretch = (struct stretch){"the wait", 0, telling->stall->duration};
    uint64_t to = telling->stall->time - MIN(telling->stall->time, stretch.before_end);
    struct place place = {0};
    uint64_t spent = activity_find(&telling->story->activity, thread ? thread->tid : 0,
                                   to - MIN(to, stretch.length), to, telling->allowance, &place);
    if (stretch.length == 0 || spent <= stretch.length / MEANWHILE_SHARE_DIVISOR)
        return;
    buffer_printf(telling->out, ", which spent %.0f%% of %s in ",
                  100 * MIN(1, (double)spent / (double)stretch.length), stretch.name);
    text_append_printable(telling->out, place.function);
    if (place.caller && !text_equal(place.caller, named) && !text_equal(place.function, named)) {
        buffer_append_string(telling->out, " < ");
        text_append_printable(telling->out, place.caller);
    }
}

static void put_stack(const struct telling *telling, const struct stream_stack *stack)
{
    for (struct stack_cursor at = stack_begin(telling->story->shows_stacks ? stack : NULL);
         at.depth > 0 && allowance_covers_frame(telling->allowance, telling->out->length);) {
        buffer_append_string(telling->out, INDENT "    ");
        words_append_frame(telling->out, stack_next(&at));
        buffer_append_char(telling->out, '\n');
    }
}

static void put_waker(const struct telling *telling)
{
    const struct stall *stall = telling->stall;
    if (!span_member(telling->json, "waker").text)
        return;
    buffer_append_string(telling->out, stall->is_for_gil ? INDENT "held by " : INDENT "woken by ");
    words_append_party(telling->out, stall->waker.thread, stall->interrupt, stall->stranger);
    words_append_places(telling->out, " in ", stall->waker.ustack, 1);
    if (stall->cause)
        words_append_cause(telling->out, idle_site_function(stall->cause));
    else
        put_meanwhile(telling, stall->waker.thread,
                      (struct stretch){"the wait", stall->runnable, stall->blocked},
                      place_of(stall->waker.ustack, true).function);
    buffer_append_char(telling->out, '\n');
    put_stack(telling, stall->waker.ustack);
}

static void put_hog(const struct telling *telling)
{
    const struct stall *stall = telling->stall;
    struct span hog = span_member(telling->json, "hog");
    if (!hog.text || (stall->runnable < stall->duration / HOG_SHARE_DIVISOR &&
                      stall->runnable < telling->story->threshold))
        return;
    AUTO_BUFFER struct buffer stranger = {0};
    buffer_append_string(telling->out, INDENT "kept off its CPU by ");
    words_append_party(telling->out, stall->hog.thread, NULL,
                       span_string(span_member(hog, "comm"), &stranger));
    put_meanwhile(telling, stall->hog.thread, (struct stretch){"that time", 0, stall->runnable},
                  NULL);
    buffer_append_char(telling->out, '\n');
}

void stall_story_tell(struct stall_story *story, const struct stream_record *record,
                      const struct stall *stall, struct allowance *allowance, struct buffer *out)
{
    const struct telling telling = {
        story, stall, record->json, allowance, out, span_uint(span_member(record->json, "waits"))};
    const struct stream_stack *stack = record->ustack ?: record->kstack;
    AUTO_BUFFER struct buffer process = {0};
    put_time_of_day(story, record->time, out);
    buffer_append_string(out, "  ");
    words_append_waiter(out, record->thread,
                        span_string(span_member(record->json, "process"), &process)
                            ?: record->thread->process);
    put_times(&telling);
    words_append_places(out, "  in ", stack, words_count_places(stack));
    buffer_append_char(out, '\n');
    put_stack(&telling, record->kstack);
    put_stack(&telling, record->ustack);
    if (stall->is_unfinished)
        buffer_append_string(out, INDENT "still blocked\n");
    put_waker(&telling);
    put_hog(&telling);
}

void stall_story_observe(struct stall_story *story, const struct stream_record *record)
{
    record_read_anchor(record, &story->clock);
    if (record->type == RECORD_SESSION)
        story->day = wall_local_day(story->clock.wall);
    else if (record->type == RECORD_SAMPLE)
        activity_add(&story->activity, record);
}

void stall_story_done(struct stall_story *story)
{
    activity_done(&story->activity);
}
