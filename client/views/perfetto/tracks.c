#include "client/views/perfetto/tracks.h"

#include "proto/base/duration.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"

#include <sys/param.h>

/* The kernel's tids are below this. */
#define TID_LIMIT (1U << 22)

static const char *const lane_names[LANE_COUNT] = {
    [LANE_EVENTS] = "events",
    [LANE_STATES] = "state",
    [LANE_STALLS] = "stalls",
    [LANE_SAMPLES] = "samples",
};

struct timeline *tracks_timeline(struct tracks *tracks, const struct stream_thread *thread,
                                 uint32_t cpu)
{
    const uint32_t key[] = {thread->pid, thread->tid ?: LANE_COUNT * TID_LIMIT + cpu};
    struct timeline *timeline = TABLE_INSERT(&tracks->timelines, key, struct timeline, NULL);
    timeline->thread = thread;
    timeline->tid = key[1];
    return timeline;
}

static void put_track(struct buffer *out, struct timeline *timeline, enum lane lane)
{
    if (timeline->track_of[lane] == 0)
        timeline->track_of[lane] = ++timeline->n_tracks;
    json_put_uint(out, "pid", timeline->thread->pid);
    json_put_uint(out, "tid", timeline->tid + (timeline->track_of[lane] - 1) * TID_LIMIT);
}

static void put_microseconds(struct buffer *out, const char *key, uint64_t nanoseconds)
{
    json_put_uint(out, key, nanoseconds / MICROSECOND);
    if (nanoseconds % MICROSECOND == 0)
        return;
    buffer_append_char(out, '.');
    for (uint64_t unit = MICROSECOND / 10; unit > 0; unit /= 10)
        buffer_append_char(out, (char)('0' + nanoseconds / unit % 10));
}

void tracks_open_event(struct tracks *tracks, struct timeline *timeline, enum lane lane,
                       const char *phase, const char *name, uint64_t time)
{
    struct buffer *out = tracks->out;
    tracks->event_start = out->length;
    json_put_key(out, NULL);
    buffer_append_string(out, "\n{");
    json_put_string(out, "name", name);
    json_put_string(out, "cat", lane_names[lane]);
    json_put_string(out, "ph", phase);
    put_microseconds(out, "ts", time);
    put_track(out, timeline, lane);
}

void tracks_open_slice(struct tracks *tracks, struct timeline *timeline, enum lane lane,
                       const char *name, uint64_t start, uint64_t end)
{
    tracks_open_event(tracks, timeline, lane, "X", name, start);
    put_microseconds(tracks->out, "dur", MAX(start, end) - start);
}

void tracks_close_event(struct tracks *tracks)
{
    json_close(tracks->out, '}');
    if (allowance_spend(tracks->allowance, ACCOUNT_OUTPUT,
                        (double)(tracks->out->length - tracks->event_start)))
        sink_drain(tracks->sink);
    else
        tracks->out->length = tracks->event_start;
}

void tracks_set_state(struct tracks *tracks, struct timeline *timeline, const char *state,
                      uint64_t time)
{
    if (text_equal(state, timeline->state))
        return;
    /* A nanosecond short, so that no rounding in a reader makes neighbours overlap. */
    if (timeline->state && time > timeline->state_since) {
        tracks_open_slice(tracks, timeline, LANE_STATES, timeline->state, timeline->state_since,
                          time - 1);
        tracks_close_event(tracks);
    }
    timeline->state = state;
    timeline->state_since = time;
}

static void put_name(struct tracks *tracks, struct timeline *timeline, enum lane lane,
                     const char *kind, const char *name)
{
    tracks_open_event(tracks, timeline, lane, "M", kind, 0);
    json_open(tracks->out, "args", '{');
    json_put_string(tracks->out, "name", name);
    json_close(tracks->out, '}');
    tracks_close_event(tracks);
}

void tracks_put_names(struct tracks *tracks)
{
    TABLE_FOREACH (struct timeline, timeline, &tracks->timelines) {
        allowance_earn_again(tracks->allowance, table_count(&tracks->timelines));
        const struct stream_thread *thread = timeline->thread;
        for (int lane = 0; lane < LANE_COUNT; lane++) {
            uint32_t track = timeline->track_of[lane];
            if (track == 0)
                continue;
            AUTO_FREE char *name =
                xasprintf("%s (%u) %s", thread->comm, thread->tid, lane_names[lane]);
            put_name(tracks, timeline, lane, "thread_name", track == 1 ? thread->comm : name);
            if (track == 1 && thread->tid == thread->pid && thread->pid != 0)
                put_name(tracks, timeline, lane, "process_name", thread->comm);
        }
    }
}

void tracks_done(struct tracks *tracks)
{
    TABLE_FOREACH (struct timeline, timeline, &tracks->timelines) {
        ARRAY_FOREACH (slice, timeline->open, timeline->n_open) {
            free(slice->name);
            buffer_done(&slice->arguments);
        }
        free(timeline->open);
    }
    table_done(&tracks->timelines);
}
