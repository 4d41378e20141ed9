#include "client/serve/scrapes.h"

#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

/* How long a scraper's place is kept. Alloy pauses for a second. */
#define PLACE_LIFE (5 * SECOND)
/* A request that comes this soon was held up by the answer before it, as each of Parca's is. Its
 * seconds count from the end of that profile, or the scraper would fall ever further behind. */
#define AT_ONCE (750 * MILLISECOND)
/* After its end, a scrape waits this long for a later record before it wants proof of life. */
#define DOUBT_AFTER (100 * MILLISECOND)
/* The protocol's promise for the delay of a record. */
#define RECORD_DELAY_MAX (250 * MILLISECOND)
/* Parca gives up three seconds after the end. */
#define DOUBT_MAX (2 * SECOND)
/* A smaller change between the two clocks comes from reading one after the other. */
#define CLOCK_STEP_MIN MILLISECOND
#define CLOCK_READINGS 4

enum scrape_state {
    SCRAPE_FREE,
    SCRAPE_KEPT, /* for its scraper's next request */
    SCRAPE_RUNNING,
    SCRAPE_IN_DOUBT,
    SCRAPE_PROVED,
};

struct scrape {
    enum scrape_state state;
    char *scraper;
    struct stretch stretch;
    bool is_sequel; /* it starts where another ended, so it takes that one's stragglers */
    uint64_t end;   /* while it is kept, that of the one before it */
    uint64_t doubted_at;
    uint64_t proved_at;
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
    uint64_t latest;    /* the time of the latest record */
    uint64_t heard_at;  /* when that came */
    uint64_t gap_start; /* these two are of the latest outage */
    uint64_t gap_end;
};

#define FOREACH_SCRAPE(scrape, scrapes) ARRAY_FOREACH (scrape, (scrapes)->items, SCRAPES_MAX)

static bool is_asked_for(const struct scrape *scrape)
{
    return scrape->state >= SCRAPE_RUNNING;
}

static void drop(struct scrape *scrape)
{
    free(scrape->scraper);
    stretch_done(&scrape->stretch);
    *scrape = (struct scrape){0};
}

static void refuse(struct scrapes *scrapes, struct scrape *scrape, const char *reason)
{
    scrapes->callback(scrape->asker, NULL, reason, scrapes->user);
    drop(scrape);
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

/* Answers the request, and keeps the scraper's place. */
static void complete(struct scrapes *scrapes, struct scrape *scrape)
{
    AUTO_BUFFER struct buffer profile = {0};
    struct error error;
    follow_wall_clock(&scrapes->terms);
    if (stretch_finish(&scrape->stretch, scrape->end, &profile, &error) < 0) {
        refuse(scrapes, scrape, error.message);
        return;
    }
    scrapes->callback(TAKE(scrape->asker), &profile, NULL, scrapes->user);
    stretch_done(&scrape->stretch);
    stretch_init(&scrape->stretch, &scrapes->terms, scrape->end);
    scrape->state = SCRAPE_KEPT;
    scrape->is_sequel = true;
    scrape->answered_at = clock_now();
}

static uint64_t quiet_at(const struct scrapes *scrapes, const struct scrape *scrape)
{
    return MAX(scrape->proved_at, scrapes->heard_at) + RECORD_DELAY_MAX;
}

static uint64_t deadline_of(const struct scrapes *scrapes, const struct scrape *scrape)
{
    switch (scrape->state) {
    case SCRAPE_KEPT:
        return scrape->answered_at + PLACE_LIFE;
    case SCRAPE_RUNNING:
        return scrape->end + DOUBT_AFTER;
    case SCRAPE_IN_DOUBT:
        return scrape->doubted_at + DOUBT_MAX;
    case SCRAPE_PROVED:
        return MIN(quiet_at(scrapes, scrape), scrape->doubted_at + DOUBT_MAX);
    default:
        return UINT64_MAX;
    }
}

static void set_timer(struct scrapes *scrapes)
{
    uint64_t next = UINT64_MAX;
    FOREACH_SCRAPE (scrape, scrapes)
        next = MIN(next, deadline_of(scrapes, scrape));
    if (next == UINT64_MAX)
        return;
    uint64_t now = clock_now();
    struct timeval wait = duration_to_timeval(MAX(next, now) - now + MILLISECOND);
    evtimer_add(scrapes->timer, &wait);
}

static void pass_deadline(struct scrapes *scrapes, struct scrape *scrape, uint64_t now)
{
    switch (scrape->state) {
    case SCRAPE_RUNNING:
        scrape->state = SCRAPE_IN_DOUBT;
        scrape->doubted_at = now;
        break;
    case SCRAPE_IN_DOUBT:
        refuse(scrapes, scrape,
               "kperfd does not answer; see whether it or its kperfd-worker is stopped");
        break;
    case SCRAPE_PROVED:
        if (now < quiet_at(scrapes, scrape))
            stretch_remark(&scrape->stretch, "the session is behind, so the last samples are "
                                             "missing here, and go to the next profile");
        complete(scrapes, scrape);
        break;
    default:
        drop(scrape);
    }
}

static void on_timer(evutil_socket_t unused, short what, void *user)
{
    struct scrapes *scrapes = user;
    uint64_t now = clock_now();
    FOREACH_SCRAPE (scrape, scrapes)
        if (deadline_of(scrapes, scrape) <= now)
            pass_deadline(scrapes, scrape, now);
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
    if (!scrape)
        return NULL;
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
    if (!scrape)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "%d profiles are being taken, which is the limit; try again later",
                         SCRAPES_MAX);
    scrape->end = (now < scrape->end + AT_ONCE ? scrape->end : now) + length;
    scrape->state = SCRAPE_RUNNING;
    scrape->asker = asker;
    set_timer(scrapes);
    return 0;
}

void scrapes_cancel(struct scrapes *scrapes, const void *asker)
{
    FOREACH_SCRAPE (scrape, scrapes)
        if (is_asked_for(scrape) && scrape->asker == asker)
            drop(scrape);
}

void scrapes_resume(struct scrapes *scrapes, const struct stretch_terms *terms)
{
    free(TAKE(scrapes->outage));
    scrapes->terms = *terms;
    scrapes->gap_end = clock_now();
    scrapes->latest = scrapes->gap_end;
}

/* Nothing is known about the time after the latest record, so the profile ends there. */
static void cut_short(struct scrapes *scrapes, struct scrape *scrape, const char *reason)
{
    if (scrape->stretch.quality.samples == 0) {
        refuse(scrapes, scrape, reason);
        return;
    }
    uint64_t end = MIN(scrape->end, scrapes->latest + 1);
    stretch_remark(&scrape->stretch, "it ends %s early: %s",
                   duration_format(scrape->end - end).text, reason);
    scrape->end = end;
    complete(scrapes, scrape);
}

void scrapes_suspend(struct scrapes *scrapes, const char *reason)
{
    FOREACH_SCRAPE (scrape, scrapes) {
        if (is_asked_for(scrape))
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

void scrapes_add(struct scrapes *scrapes, const struct stream_record *record, uint64_t time,
                 const struct sample_key *key)
{
    scrapes->latest = MAX(scrapes->latest, time);
    scrapes->heard_at = clock_now();
    FOREACH_SCRAPE (scrape, scrapes) {
        if (is_asked_for(scrape) && time >= scrape->end)
            complete(scrapes, scrape);
        /* A loss is dated by its start or its end, so it may be of any scrape that is open. */
        bool belongs =
            scrape->is_sequel || time >= scrape->stretch.start || record->type == RECORD_LOST;
        if (scrape->state != SCRAPE_FREE && belongs)
            stretch_add(&scrape->stretch, record, time, key);
    }
}

void scrapes_detach(struct scrapes *scrapes)
{
    FOREACH_SCRAPE (scrape, scrapes)
        if (scrape->state != SCRAPE_FREE)
            stretch_detach(&scrape->stretch);
}

bool scrapes_want_proof(const struct scrapes *scrapes)
{
    FOREACH_SCRAPE (scrape, scrapes)
        if (scrape->state == SCRAPE_IN_DOUBT)
            return true;
    return false;
}

void scrapes_take_proof(struct scrapes *scrapes)
{
    FOREACH_SCRAPE (scrape, scrapes) {
        if (scrape->state == SCRAPE_IN_DOUBT) {
            scrape->state = SCRAPE_PROVED;
            scrape->proved_at = clock_now();
        }
    }
    set_timer(scrapes);
}
