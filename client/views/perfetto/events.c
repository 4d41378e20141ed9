/* A start and its end become one slice, any other event an instant, and the scheduler's events
 * give each thread's state as well. */
#include "client/views/perfetto/tracks.h"

#include "proto/base/json/write.h"
#include "proto/base/text.h"
#include "proto/wire/event_ids.h"

/* For each thread. A further start is an instant. */
#define OPEN_SLICES_MAX 256
/* For the allowance: an open slice's memory, and a look at one timeline, in bytes of output. */
#define SLICE_COST 128
#define VISIT_COST 16

/* What an event shows in other ways than as arguments. */
static bool is_shown(struct span key)
{
    static const char *const shown[] = {"type",  "time",    "who",      "name",    "func",
                                        "other", "debugid", "signpost", "duration"};
    ARRAY_FOREACH (word, shown, ARRAY_LENGTH(shown))
        if (span_is(key, *word))
            return true;
    return false;
}

/* An end's keys that its start has too, such as "args", are left to the start. */
static void put_arguments(struct buffer *out, const struct stream_record *record, bool only_result)
{
    struct span key;
    struct span value;
    struct span_cursor cursor = span_enter(record->json);
    while (span_next_member(&cursor, &key, &value)) {
        if (only_result ? !span_is(key, "ret") : is_shown(key))
            continue;
        json_put_raw(out, NULL, key.text, key.length);
        buffer_append_char(out, ':');
        buffer_append(out, value.text, value.length);
    }
}

static void put_instant(struct tracks *tracks, struct timeline *timeline, const char *name,
                        const struct stream_record *record)
{
    const struct stream_thread *other = input_other_thread(tracks->input, record);
    tracks_open_event(tracks, timeline, LANE_EVENTS, "i", name, record->time);
    json_put_string(tracks->out, "s", "t");
    json_open(tracks->out, "args", '{');
    put_arguments(tracks->out, record, false);
    if (other) {
        json_put_uint(tracks->out, "other_tid", other->tid);
        json_put_string(tracks->out, "other_comm", other->comm);
    }
    json_close(tracks->out, '}');
    tracks_close_event(tracks);
}

/* A slice that others began inside and outlast cannot nest, and becomes an async pair instead. */
static void close_slice(struct tracks *tracks, struct timeline *timeline, size_t index,
                        uint64_t time)
{
    struct open_slice *slice = &timeline->open[index];
    size_t n_inside = --timeline->n_open - index;
    if (n_inside == 0) {
        tracks_open_slice(tracks, timeline, LANE_EVENTS, slice->name, slice->time, time);
    } else {
        tracks_open_event(tracks, timeline, LANE_EVENTS, "b", slice->name, slice->time);
        json_put_uint(tracks->out, "id", ++tracks->n_overlapping);
    }
    json_close(&slice->arguments, '}');
    json_put_raw(tracks->out, "args", slice->arguments.data, slice->arguments.length);
    tracks_close_event(tracks);
    if (n_inside > 0) {
        tracks_open_event(tracks, timeline, LANE_EVENTS, "e", slice->name, time);
        json_put_uint(tracks->out, "id", tracks->n_overlapping);
        tracks_close_event(tracks);
    }
    free(slice->name);
    buffer_done(&slice->arguments);
    memmove(slice, slice + 1, n_inside * sizeof(*slice));
}

static bool take_start(struct tracks *tracks, struct timeline *timeline, uint32_t event,
                       const char *name, const struct stream_record *record)
{
    if (timeline->n_open == OPEN_SLICES_MAX)
        return false;
    struct open_slice *slice =
        ARRAY_PUSH(timeline->open, timeline->n_open, timeline->open_capacity);
    *slice = (struct open_slice){event, record->time, xstrdup(name)};
    json_open(&slice->arguments, NULL, '{');
    put_arguments(&slice->arguments, record, false);
    allowance_spend(tracks->allowance, ACCOUNT_MEMORY, (double)(SLICE_COST + record->json.length));
    return true;
}

/* An end whose start was not recorded may still know its duration. */
static bool take_end(struct tracks *tracks, struct timeline *timeline, uint32_t event,
                     const char *name, const struct stream_record *record)
{
    for (size_t index = timeline->n_open; index-- > 0;) {
        struct open_slice *slice = &timeline->open[index];
        if (slice->event == event && text_equal(slice->name, name)) {
            put_arguments(&slice->arguments, record, true);
            close_slice(tracks, timeline, index, record->time);
            return true;
        }
    }
    uint64_t duration = span_uint(span_member(record->json, "duration"));
    if (duration == 0 || duration > record->time ||
        !take_start(tracks, timeline, event, name, record))
        return false;
    timeline->open[timeline->n_open - 1].time -= duration;
    close_slice(tracks, timeline, timeline->n_open - 1, record->time);
    return true;
}

static void close_all(struct tracks *tracks, struct timeline *timeline, uint64_t time)
{
    while (timeline->n_open > 0) {
        json_put_bool(&timeline->open[timeline->n_open - 1].arguments, "unfinished", true);
        close_slice(tracks, timeline, timeline->n_open - 1, time);
    }
}

/* Only some of a bystander's switches are recorded, so it has no states. */
static struct timeline *followed(struct tracks *tracks, const struct stream_thread *thread,
                                 struct span object)
{
    if (!thread || thread->tid == 0 || span_member(object, "bystander").text ||
        !filter_accepts_thread(&tracks->input->selection.filter, thread))
        return NULL;
    return tracks_timeline(tracks, thread, 0);
}

static const char *state_after_switch(struct span reason)
{
    static const char *const states[][2] = {
        {"preempted", "runnable"},
        {"sleep", "sleeping"},
        {"uninterruptible", "uninterruptible"},
        {"stopped", "stopped"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(states); i++)
        if (span_is(reason, states[i][0]))
            return states[i][1];
    return NULL;
}

static void follow_states(struct tracks *tracks, uint32_t event, const struct stream_record *record)
{
    struct timeline *other = followed(tracks, input_other_thread(tracks->input, record),
                                      span_member(record->json, "other"));
    if (other && event == EVENT_SWITCH) {
        tracks_set_state(tracks, other, "running", record->time);
        other->has_switches = true;
    }
    if (other && event == EVENT_WAKEUP && other->state && !text_equal(other->state, "running"))
        tracks_set_state(tracks, other, "runnable", record->time);

    struct timeline *own = followed(tracks, record->thread, record->json);
    if (own && event == EVENT_SWITCH) {
        const char *state = state_after_switch(span_member(record->json, "reason"));
        tracks_set_state(tracks, own, state, record->time);
        own->has_switches = true;
    }
}

static void place_event(struct tracks *tracks, uint32_t event, const struct stream_record *record)
{
    struct timeline *timeline =
        tracks_timeline(tracks, record->thread, span_uint(span_member(record->json, "cpu")));
    AUTO_BUFFER struct buffer storage = {0};
    const char *name = span_string(span_member(record->json, "signpost"), &storage);
    name = name ?: span_string(span_member(record->json, "name"), &storage) ?: "event";
    /* Idling starts on one thread and ends on another. */
    struct span function =
        event == EVENT_IDLE ? (struct span){0} : span_member(record->json, "func");
    if (span_is(function, "start") && take_start(tracks, timeline, event, name, record))
        return;
    if (span_is(function, "end") && take_end(tracks, timeline, event, name, record))
        return;
    put_instant(tracks, timeline, name, record);
    if (event == EVENT_THREAD_EXIT)
        close_all(tracks, timeline, record->time);
}

/* The event goes first, so that its lane is the one with the thread's own tid. */
void tracks_take_event(struct tracks *tracks, const struct stream_record *record)
{
    uint32_t event = span_uint(span_member(record->json, "debugid")) & DEBUGID_EVENT_MASK;
    if (record->thread && filter_accepts_thread(&tracks->input->selection.filter, record->thread))
        place_event(tracks, event, record);
    if (event == EVENT_SWITCH || event == EVENT_WAKEUP)
        follow_states(tracks, event, record);
}

void tracks_finish_events(struct tracks *tracks, uint64_t time)
{
    allowance_spend(tracks->allowance, ACCOUNT_OUTPUT,
                    (double)(VISIT_COST * table_count(&tracks->timelines)));
    TABLE_FOREACH (struct timeline, timeline, &tracks->timelines) {
        close_all(tracks, timeline, time);
        tracks_set_state(tracks, timeline, NULL, time);
    }
}

/* Nothing is drawn across a gap, where the end of a slice or a state may have been. */
void tracks_take_loss(struct tracks *tracks, const struct stream_record *record)
{
    static const struct stream_thread profiler = {.comm = "kperfd", .process = "kperfd"};
    if (!filter_accepts_time(&tracks->input->selection.filter, record->time, 0))
        return;
    tracks_finish_events(tracks, record->time);
    put_instant(tracks, tracks_timeline(tracks, &profiler, UINT16_MAX), "lost", record);
}

void tracks_take_gap(struct tracks *tracks, const struct stream_record *record)
{
    uint64_t start = record->time - record_gap(record);
    if (filter_accepts_time(&tracks->input->selection.filter, start, 0))
        tracks_finish_events(tracks, start);
}
