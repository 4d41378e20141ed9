#include "client/serve/scrapes.h"

#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

/* How long a scraper's place is kept. Alloy pauses for a second. */
#define PLACE_LIFE (5 * SECOND)
/* A request that comes this soon was held up by the answer before it, as each of Parca's is. Its
 * seconds count from the end of that profile, or the scraper would fall ever further behind. */
#define AT_ONCE (750 * MILLISECOND)
/* How long after its end a scrape waits for the stream to get there. Parca waits three seconds. */
#define LAG_MAX (2 * SECOND)
/* A smaller change between the two clocks comes from reading one after the other. */
#define CLOCK_STEP_MIN MILLISECOND
#define CLOCK_READINGS 4

enum scrape_state {
    SCRAPE_FREE,
    SCRAPE_KEPT, /* for its scraper's next request */
    SCRAPE_RUNNING,
};

struct scrape {
    enum scrape_state state;
    char *scraper;
    struct stretch stretch;
    bool is_sequel;       /* it starts where another ended, so it takes that one's stragglers */
    uint64_t end;         /* while it is kept, that of the one before it */
    uint64_t answered_at; /* of the one before it */
    void *asker;
};

struct scrapes {
    struct scrape items[SCRAPES_MAX];
    scrape_callback *callback;
    void *user;
    struct event *timer;
    struct stretch_terms terms;
    char *outage;       /* why there is no stream; null if there is one */
    uint64_t reached;   /* the stream is whole before this */
    uint64_t gap_start; /* these two are of the latest outage */
    uint64_t gap_end;
};

#define FOREACH_SCRAPE(scrape, scrapes) ARRAY_FOREACH (scrape, (scrapes)->items, SCRAPES_MAX)

static void drop(struct scrape *scrape)
{
    free(scrape->scraper);
    stretch_done(&scrape->stretch);
    *scrape = (struct scrape){0};
}

/* Answers the request, and keeps the scraper's place. */
static void answer(struct scrapes *scrapes, struct scrape *scrape, const struct buffer *profile,
                   const char *failure)
{
    scrapes->callback(TAKE(scrape->asker), profile, failure, scrapes->user);
    scrape->state = SCRAPE_KEPT;
    scrape->answered_at = clock_now();
}

/* The wall clock may have been set, or the machine suspended. */
static void follow_wall_clock(struct stretch_terms *terms)
{
    /* Whatever comes between the two readings makes the offset smaller. */
    uint64_t offset = 0;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        uint64_t wall = clock_read(CLOCK_REALTIME);
        uint64_t reading = wall - clock_now();
        offset = MAX(offset, reading);
    }
    if (imaxabs((int64_t)(offset - terms->wall_offset)) > (intmax_t)CLOCK_STEP_MIN)
        terms->wall_offset = offset;
}

static void complete(struct scrapes *scrapes, struct scrape *scrape)
{
    AUTO_BUFFER struct buffer profile = {0};
    struct error error;
    follow_wall_clock(&scrapes->terms);
    if (stretch_finish(&scrape->stretch, scrape->end, &profile, &error) < 0)
        answer(scrapes, scrape, NULL, error.message);
    else
        answer(scrapes, scrape, &profile, NULL);
    stretch_done(&scrape->stretch);
    stretch_init(&scrape->stretch, &scrapes->terms, scrape->end);
    scrape->is_sequel = true;
}

/* Nothing is known beyond where the stream has got to, so the profile ends there. Without a sample
 * it would read as a quiet time, so then the stretch is left for the next request. */
static void cut_short(struct scrapes *scrapes, struct scrape *scrape, const char *reason)
{
    if (scrape->stretch.quality.samples == 0) {
        answer(scrapes, scrape, NULL, reason);
        return;
    }
    uint64_t end = MIN(scrape->end, scrapes->reached + 1);
    stretch_remark(&scrape->stretch, "it ends %s early: %s",
                   duration_format(scrape->end - end).text, reason);
    scrape->end = end;
    complete(scrapes, scrape);
}

static uint64_t deadline_of(const struct scrape *scrape)
{
    switch (scrape->state) {
    case SCRAPE_KEPT:
        return scrape->answered_at + PLACE_LIFE;
    case SCRAPE_RUNNING:
        return scrape->end + LAG_MAX;
    default:
        return UINT64_MAX;
    }
}

static void set_timer(struct scrapes *scrapes)
{
    uint64_t next = UINT64_MAX;
    FOREACH_SCRAPE (scrape, scrapes)
        next = MIN(next, deadline_of(scrape));
    if (next == UINT64_MAX)
        return;
    uint64_t now = clock_now();
    struct timeval wait = duration_to_timeval(MAX(next, now) - now + MILLISECOND);
    evtimer_add(scrapes->timer, &wait);
}

static void pass_deadline(struct scrapes *scrapes, struct scrape *scrape)
{
    if (scrape->state == SCRAPE_KEPT)
        drop(scrape);
    else
        cut_short(scrapes, scrape,
                  "the session is behind; ask again, and if this lasts longer than symbols take to "
                  "load, see whether kperfd, kperfd-worker or kperfd-capturer is stopped");
}

static void on_timer(evutil_socket_t unused, short what, void *user)
{
    struct scrapes *scrapes = user;
    uint64_t now = clock_now();
    FOREACH_SCRAPE (scrape, scrapes)
        if (deadline_of(scrape) <= now)
            pass_deadline(scrapes, scrape);
    set_timer(scrapes);
}

struct scrapes *scrapes_new(struct event_base *base, scrape_callback *callback, void *user)
{
    struct scrapes *scrapes = XNEW(struct scrapes, .callback = callback, .user = user,
                                   .outage = xstrdup("the session is starting"));
    scrapes->timer = evtimer_new(base, on_timer, scrapes);
    return scrapes;
}

void scrapes_free(struct scrapes *scrapes)
{
    FOREACH_SCRAPE (scrape, scrapes)
        drop(scrape);
    event_free(scrapes->timer);
    free(scrapes->outage);
    free(scrapes);
}

/* The oldest that is kept for SCRAPER, or with a null one for anybody. */
static struct scrape *find_kept(struct scrapes *scrapes, const char *scraper)
{
    struct scrape *oldest = NULL;
    FOREACH_SCRAPE (scrape, scrapes)
        if (scrape->state == SCRAPE_KEPT && (!scraper || text_equal(scrape->scraper, scraper)) &&
            (!oldest || scrape->end < oldest->end))
            oldest = scrape;
    return oldest;
}

static struct scrape *find_room(struct scrapes *scrapes)
{
    FOREACH_SCRAPE (scrape, scrapes)
        if (scrape->state == SCRAPE_FREE)
            return scrape;
    return find_kept(scrapes, NULL);
}

static struct scrape *open_afresh(struct scrapes *scrapes, const char *scraper, uint64_t now)
{
    struct scrape *scrape = find_room(scrapes);
    drop(scrape);
    scrape->scraper = xstrdup(scraper);
    scrape->end = now;
    stretch_init(&scrape->stretch, &scrapes->terms, now);
    if (scrapes->gap_start > 0 && now < scrapes->gap_end + PLACE_LIFE)
        stretch_remark(&scrape->stretch,
                       "the session was interrupted: there are no samples for the %s before this",
                       duration_format(now - scrapes->gap_start).text);
    return scrape;
}

int scrapes_ask(struct scrapes *scrapes, const char *scraper, uint64_t length, void *asker,
                struct error *error)
{
    if (scrapes->outage)
        return error_set(error, ERROR_BUSY, "%s", scrapes->outage);
    uint64_t now = clock_now();
    struct scrape *scrape = find_kept(scrapes, scraper) ?: open_afresh(scrapes, scraper, now);
    scrape->end = (now < scrape->end + AT_ONCE ? scrape->end : now) + length;
    scrape->state = SCRAPE_RUNNING;
    scrape->asker = asker;
    set_timer(scrapes);
    return 0;
}

void scrapes_cancel(struct scrapes *scrapes, const void *asker)
{
    FOREACH_SCRAPE (scrape, scrapes)
        if (scrape->asker == asker)
            drop(scrape);
}

void scrapes_resume(struct scrapes *scrapes, const struct stretch_terms *terms)
{
    free(TAKE(scrapes->outage));
    scrapes->terms = *terms;
    scrapes->gap_end = clock_now();
    scrapes->reached = 0;
}

void scrapes_suspend(struct scrapes *scrapes, const char *reason)
{
    FOREACH_SCRAPE (scrape, scrapes) {
        if (scrape->state == SCRAPE_RUNNING)
            cut_short(scrapes, scrape, reason);
        drop(scrape);
    }
    if (!scrapes->outage)
        scrapes->gap_start = clock_now();
    free(scrapes->outage);
    scrapes->outage = xstrdup(reason);
}

bool scrapes_are_open(const struct scrapes *scrapes)
{
    FOREACH_SCRAPE (scrape, scrapes)
        if (scrape->state != SCRAPE_FREE)
            return true;
    return false;
}

void scrapes_advance(struct scrapes *scrapes, uint64_t time)
{
    scrapes->reached = MAX(scrapes->reached, time);
    FOREACH_SCRAPE (scrape, scrapes) {
        if (scrape->state == SCRAPE_RUNNING && time >= scrape->end) {
            complete(scrapes, scrape);
            set_timer(scrapes);
        }
    }
}

void scrapes_add(struct scrapes *scrapes, const struct stream_record *record, uint64_t time,
                 const struct sample_key *key)
{
    scrapes_advance(scrapes, time);
    FOREACH_SCRAPE (scrape, scrapes) {
        /* A loss is dated by its start or its end, so it may be of any scrape that is open. */
        bool belongs =
            scrape->is_sequel || time >= scrape->stretch.start || record->type == RECORD_LOST;
        if (scrape->state != SCRAPE_FREE && belongs)
            stretch_add(&scrape->stretch, record, key);
    }
}

void scrapes_detach(struct scrapes *scrapes)
{
    FOREACH_SCRAPE (scrape, scrapes)
        if (scrape->state != SCRAPE_FREE)
            stretch_detach(&scrape->stretch);
}
