/* The flight recorder: keeps the recent past, and sets a window of it aside after each trigger,
 * for a client to collect. It goes by the stream's time, so a worker that falls behind still keeps
 * and saves the same records. Where there is a history, that is the past, and the archiver is
 * only told of each window. */
#include "daemon/ipc/archive.h"
#include "daemon/ipc/save.h"
#include "daemon/worker/publish/flight/save.h"
#include "daemon/worker/publish/publisher.h"
#include "proto/base/json/span.h"

#include <sys/param.h>

/* Windows that wait to be collected. A further one replaces the oldest. */
#define SET_ASIDE_MAX 4

struct flight {
    struct publisher *publisher;
    struct past past;
    struct saves saves;
    uint64_t stream_time;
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

/* Returns false if there is none, or it is too far behind. */
static bool tell_archiver(struct flight *flight, const struct save *save, uint64_t from,
                          uint64_t to)
{
    struct output *output;
    LIST_FOREACH (output, &flight->publisher->outputs.list, link) {
        if (!output->is_for_history || output_queued(output) >= OUTPUT_QUEUE_MAX)
            continue;
        struct buffer *out = &output->filling;
        json_open(out, NULL, '{');
        json_put_string(out, "type", LINE_INCIDENT);
        json_put_uint(out, "time", save->cause_time);
        json_put_string(out, "cause", save->cause);
        json_put_uint(out, "from", from);
        json_put_uint(out, "to", to);
        json_put_uint(out, "skipped", flight->n_skipped);
        encoder_close_line(out);
        return true;
    }
    return false;
}

static void close_triggered(struct flight *flight)
{
    struct save *save = TAKE(flight->triggered);
    if (!save)
        return;
    const struct config *config = flight->publisher->config;
    uint64_t from = window_start(flight, save->cause_time);
    uint64_t to = MIN(save->cause_time + config->ring.after, flight->stream_time);
    if (config->history.enabled) {
        if (!tell_archiver(flight, save, from, to))
            flight->n_skipped++;
        save_free(save);
        return;
    }
    if (flight->n_set_aside == SET_ASIDE_MAX) {
        save_free(take_oldest(flight));
        flight->n_skipped++;
    }
    slice_init(&save->slice, &flight->past, from, to);
    flight->set_aside[flight->n_set_aside++] = save;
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
    advance_to(flight, entry->facts.time);
    flight->past.bytes_max = flight->publisher->config->buffer_bytes;
    if (!flight->publisher->config->history.enabled)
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

static void on_progress(void *user)
{
    struct flight *flight = user;
    if (flight->publisher->config->ring.enabled)
        advance_to(flight, flight->publisher->outputs.chronology.last);
}

static void on_finish(void *user)
{
    struct flight *flight = user;
    close_triggered(flight);
}

/* PARAMS choose a part of what the ring holds. */
static int save_now(struct flight *flight, struct span params, struct save **result,
                    struct error *error)
{
    struct chronology held = flight->publisher->outputs.chronology;
    held.first = window_start(flight, held.last);
    struct window window;
    if (save_request_resolve(params, &held, &window, error) < 0)
        return error_code(error);
    struct save *save = *result = xcalloc(1, sizeof(*save));
    slice_init(&save->slice, &flight->past, window.from, window.to);
    if (window.starts_early || window.ends_late)
        snprintf(save->shortfall, sizeof(save->shortfall), "the ring holds only %s",
                 chronology_describe(&held, held.first, held.last).text);
    return 0;
}

static void on_request(void *user, const char *text, struct output *output)
{
    struct flight *flight = user;
    struct span params = {text, strlen(text)};
    struct span config = span_member(params, "config");
    AUTO_FREE char *config_text = xstrndup(config.text, config.length);
    bool wants_triggered = span_starts_with(span_member(params, "triggered"), 't');
    struct save *save = NULL;
    struct error error;
    if (wants_triggered && flight->n_set_aside == 0)
        save_send_nothing(output, flight->n_skipped);
    else if (save_check_room(&flight->saves, &error) < 0 ||
             (!wants_triggered && save_now(flight, params, &save, &error) < 0))
        output_fail(output, &error);
    else
        save_send(&flight->saves, save ?: take_oldest(flight), output, config_text,
                  flight->n_skipped);
}

const struct observer flight_observer = {
    .size = sizeof(struct flight),
    .on_entry = on_entry,
    .on_progress = on_progress,
    .on_finish = on_finish,
    .serves = OUTPUT_SAVE,
    .on_request = on_request,
};
