/* What a trace's own axis cannot show: where there is no data, and the time of day. */
#include "client/views/perfetto/tracks.h"

#include "proto/base/json/write.h"

#include <sys/param.h>

/* A shorter stream is easily read in seconds from its start. */
#define CLOCK_SHOWN_FROM (5 * MINUTE)
#define CLOCK_SLICES_MAX 400

static struct timeline *own_track(struct tracks *tracks, bool is_clock)
{
    static const struct stream_thread threads[] = {{.comm = "no data", .process = "kperfd"},
                                                   {.comm = "clock", .process = "kperfd"}};
    return tracks_timeline(tracks, &threads[is_clock], UINT16_MAX - 1 - is_clock);
}

static void put_lapse(struct tracks *tracks, const struct lapse *lapse)
{
    bool is_jump = lapse->start == lapse->end;
    struct timeline *track = own_track(tracks, is_jump);
    if (is_jump) {
        tracks_open_event(tracks, track, LANE_EVENTS, "i", "the clock jumped", lapse->end);
        json_put_string(tracks->out, "s", "g");
    } else {
        tracks_open_slice(tracks, track, LANE_EVENTS, "no data", lapse->start, lapse->end);
    }
    json_open(tracks->out, "args", '{');
    json_put_string(tracks->out, "message", lapse->cause);
    json_close(tracks->out, '}');
    tracks_close_event(tracks);
}

static uint64_t choose_step(uint64_t length)
{
    if (length <= CLOCK_SLICES_MAX * MINUTE)
        return MINUTE;
    return length <= CLOCK_SLICES_MAX * HOUR ? HOUR : DAY * (length / DAY / CLOCK_SLICES_MAX + 1);
}

/* A slice for each minute, hour or day of the user's clock, named by its start. */
static void put_clock(struct tracks *tracks, const struct chronology *chronology,
                      struct window window)
{
    uint64_t step = choose_step(window.to - window.from);
    for (uint64_t time = window.from, end; time < window.to; time = end) {
        uint64_t wall = chronology_wall(chronology, time);
        uint64_t local = (uint64_t)wall_local_seconds(wall) * SECOND + wall % SECOND;
        size_t next = ARRAY_COUNT_UP_TO(chronology->anchors, chronology->n_anchors, time, time);
        end = MIN(time + (wall < WALL_MAX ? step - local % step : step), window.to);
        if (next < chronology->n_anchors)
            end = MIN(end, chronology->anchors[next].time);
        tracks_open_slice(tracks, own_track(tracks, true), LANE_EVENTS,
                          wall_format_local(wall, 0).text, time, end - 1);
        tracks_close_event(tracks);
    }
}

void tracks_put_coverage(struct tracks *tracks)
{
    const struct coverage *coverage = reader_coverage(tracks->input->reader);
    struct window window = tracks->input->selection.window;
    if (coverage->chronology.n_anchors > 0 && window.to >= CLOCK_SHOWN_FROM)
        put_clock(tracks, &coverage->chronology, window);
    ARRAY_FOREACH (whole, coverage->lapses, coverage->n_lapses) {
        struct lapse lapse = *whole;
        if (lapse_cut(&lapse, window.from, window.to))
            put_lapse(tracks, &lapse);
    }
}
