/* The flight recorder: keeps the recent past, and sets a window of it aside after each trigger,
 * for a client to collect. It goes by the stream's time, so a worker that falls behind still keeps
 * and saves the same records. */
#include "daemon/worker/publish/flight/save.h"
#include "daemon/worker/publish/publisher.h"
#include "proto/base/json/span.h"

#include <sys/param.h>

/* Windows that wait to be collected. A further one replaces the oldest. */
#define SET_ASIDE_MAX 4
/* How late a record can be. A stream that is silent for this long has nothing on its way. */
#define RECORD_DELAY_MAX (250 * MILLISECOND)

struct flight {
    struct publisher *publisher;
    struct past past;
    struct saves saves;
    uint64_t stream_time;
    uint64_t silent_since;  /* by the clock; 0 if an entry has come since the last tick */
    struct save *triggered; /* its window is still open to what follows */
    uint64_t held_off_until;
    uint64_t n_skipped;
    struct save *set_aside[SET_ASIDE_MAX];
    size_t n_set_aside;
};

static uint64_t window_start(struct flight *flight, uint64_t time)
{
    return time - MIN(time, flight->publisher->config->ring.keep);
}

static struct save *take_oldest(struct flight *flight)
{
    struct save *oldest = flight->set_aside[0];
    flight->n_set_aside--;
    for (size_t i = 0; i < flight->n_set_aside; i++)
        flight->set_aside[i] = flight->set_aside[i + 1];
    return oldest;
}

static void close_triggered(struct flight *flight)
{
    if (!flight->triggered)
        return;
    if (flight->n_set_aside == SET_ASIDE_MAX) {
        save_free(take_oldest(flight));
        flight->n_skipped++;
    }
    window_init(&flight->triggered->window, &flight->past,
                window_start(flight, flight->triggered->cause_time));
    flight->set_aside[flight->n_set_aside++] = TAKE(flight->triggered);
}

static void advance_to(struct flight *flight, uint64_t time)
{
    flight->stream_time = MAX(flight->stream_time, time);
    if (flight->triggered &&
        flight->stream_time > flight->triggered->cause_time + flight->publisher->config->ring.after)
        close_triggered(flight);
    past_forget_before(&flight->past,
                       window_start(flight, flight->triggered ? flight->triggered->cause_time
                                                              : flight->stream_time));
}

static struct span find_member(const struct entry *entry, const char *key)
{
    return span_member((struct span){entry->text, entry->text_length}, key);
}

/* What to call ENTRY if it is a trigger; null if it is not. */
static const char *trigger_name(struct flight *flight, const struct entry *entry,
                                struct buffer *storage)
{
    if (entry->facts.type == RECORD_STALL && flight->publisher->config->ring.saves_on_stall)
        return find_member(entry, "idle").text ? NULL : "stall";
    if (entry->facts.type == RECORD_EVENT && find_member(entry, "save_on").text)
        return span_string(find_member(entry, "name"), storage);
    return NULL;
}

static void on_entry(void *user, const struct entry *entry)
{
    struct flight *flight = user;
    if (!flight->publisher->config->ring.enabled)
        return;
    flight->silent_since = 0;
    advance_to(flight, entry->facts.time);
    flight->past.bytes_max = flight->publisher->config->buffer_bytes;
    past_add(&flight->past, entry);
    if (entry->facts.type == RECORD_NOTE)
        save_remember_note(&flight->saves, entry);

    AUTO_BUFFER struct buffer storage = {0};
    const char *name = trigger_name(flight, entry, &storage);
    if (!name)
        return;
    if (flight->triggered || entry->facts.time < flight->held_off_until) {
        flight->n_skipped++;
        return;
    }
    flight->triggered = xcalloc(1, sizeof(*flight->triggered));
    flight->triggered->cause_time = entry->facts.time;
    snprintf(flight->triggered->cause, sizeof(flight->triggered->cause), "%s", name);
    flight->held_off_until = entry->facts.time + flight->publisher->config->ring.hold_off;
}

static void on_tick(void *user)
{
    struct flight *flight = user;
    if (!flight->publisher->config->ring.enabled)
        return;
    uint64_t now = clock_now();
    flight->silent_since = flight->silent_since ?: now;
    if (now - flight->silent_since > RECORD_DELAY_MAX)
        advance_to(flight, now - flight->publisher->outputs.setup.start - RECORD_DELAY_MAX);
}

static void on_finish(void *user)
{
    struct flight *flight = user;
    close_triggered(flight);
}

static struct save *save_now(struct flight *flight)
{
    struct save *save = xcalloc(1, sizeof(*save));
    window_init(&save->window, &flight->past, window_start(flight, flight->stream_time));
    return save;
}

static void on_request(void *user, const char *text, struct output *output)
{
    struct flight *flight = user;
    struct span params = {text, strlen(text)};
    struct span config = span_member(params, "config");
    AUTO_FREE char *config_text = xstrndup(config.text, config.length);
    bool wants_triggered = span_starts_with(span_member(params, "triggered"), 't');
    if (wants_triggered && flight->n_set_aside == 0)
        save_send_nothing(output, flight->n_skipped);
    else if (save_may_begin(&flight->saves, output))
        save_send(&flight->saves, wants_triggered ? take_oldest(flight) : save_now(flight), output,
                  config_text, flight->n_skipped);
}

const struct observer flight_observer = {
    .size = sizeof(struct flight),
    .on_entry = on_entry,
    .on_tick = on_tick,
    .on_finish = on_finish,
    .serves = OUTPUT_SAVE,
    .on_request = on_request,
};
