/* Says so when the time of day stops following the session's own clock, which is never stepped and
 * stands still while the machine is suspended. Slewing changes both alike. */
#include "daemon/worker/analyse/analysis.h"
#include "proto/base/wall.h"

/* A smaller difference may come from being preempted between the readings. */
#define READING_TIME_MAX MILLISECOND
#define CHANGE_MIN (10 * MILLISECOND)

/* How far the other clocks are ahead of ours. */
struct offsets {
    int64_t wall;
    int64_t boot;
};

struct clock_watch {
    struct analysis *analysis;
    struct offsets known;
    bool knows;
};

static bool read_offsets(struct offsets *offsets)
{
    uint64_t now = clock_now();
    offsets->wall = (int64_t)(clock_read(CLOCK_REALTIME) - now);
    offsets->boot = (int64_t)(clock_read(CLOCK_BOOTTIME) - now);
    return clock_now() - now <= READING_TIME_MAX;
}

static void announce(struct outbox *outbox, struct offsets before, struct offsets after)
{
    int64_t suspended = after.boot - before.boot;
    int64_t step = after.wall - before.wall;
    AUTO_FREE char *message =
        suspended >= (int64_t)CHANGE_MIN
            ? xasprintf("the machine was suspended for %s", duration_format_long(suspended).text)
            : xasprintf("the clock was set %s by %s", step > 0 ? "forward" : "back",
                        duration_format_long(llabs(step)).text);
    struct record *record = outbox_begin(outbox, RECORD_NOTE);
    json_put_string(&record->text, "message", message);
    json_put_string(&record->text, "wall",
                    wall_format_utc(outbox->start + record->facts.time + after.wall).text);
    if (suspended >= (int64_t)CHANGE_MIN)
        json_put_uint(&record->text, "suspended", suspended);
    outbox_emit(outbox, record);
}

static void on_watermark(void *user, uint64_t time)
{
    struct clock_watch *watch = user;
    struct offsets offsets;
    if (time == UINT64_MAX || !read_offsets(&offsets))
        return;
    if (watch->knows && llabs(offsets.wall - watch->known.wall) >= (int64_t)CHANGE_MIN) {
        outbox_advance(&watch->analysis->outbox, time);
        announce(&watch->analysis->outbox, watch->known, offsets);
    }
    watch->known = offsets;
    watch->knows = true;
}

const struct analyser clock_analyser = {sizeof(struct clock_watch), .on_watermark = on_watermark};
