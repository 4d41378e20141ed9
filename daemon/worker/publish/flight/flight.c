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

static struct past past = {.chunks = TAILQ_HEAD_INITIALIZER(past.chunks)};
static uint64_t stream_time;
static uint64_t silent_since; /* by the clock; 0 if an entry has come since the last tick */

static struct save *triggered; /* its window is still open to what follows */
static uint64_t held_off_until;
static uint64_t n_skipped;
static struct save *set_aside[SET_ASIDE_MAX];
static size_t n_set_aside;

static uint64_t window_start(uint64_t time)
{
    return time - MIN(time, publisher_config->ring.keep);
}

static struct save *take_oldest(void)
{
    struct save *oldest = set_aside[0];
    n_set_aside--;
    for (size_t i = 0; i < n_set_aside; i++)
        set_aside[i] = set_aside[i + 1];
    return oldest;
}

static void close_triggered(void)
{
    if (!triggered)
        return;
    if (n_set_aside == SET_ASIDE_MAX) {
        save_free(take_oldest());
        n_skipped++;
    }
    window_init(&triggered->window, &past, window_start(triggered->cause_time));
    set_aside[n_set_aside++] = TAKE(triggered);
}

static void advance_to(uint64_t time)
{
    stream_time = MAX(stream_time, time);
    if (triggered && stream_time > triggered->cause_time + publisher_config->ring.after)
        close_triggered();
    past_forget_before(&past, window_start(triggered ? triggered->cause_time : stream_time));
}

/* An entry's text is not JSON until its holes are filled. PREFIX, such as ,"key": has quotes that
 * no string can hold unescaped, so a plain search finds the member. */
static struct span find_member(const struct entry *entry, const char *prefix)
{
    const char *found = memmem(entry->text, entry->text_length, prefix, strlen(prefix));
    struct span value = {0};
    if (found)
        span_next_element(
            &(struct span_cursor){found + strlen(prefix), entry->text + entry->text_length},
            &value);
    return value;
}

/* What to call ENTRY if it is a trigger; null if it is not. */
static const char *trigger_name(const struct entry *entry, struct buffer *storage)
{
    if (entry->facts.type == RECORD_STALL && publisher_config->ring.saves_on_stall)
        return find_member(entry, ",\"idle\":").text ? NULL : "stall";
    if (entry->facts.type == RECORD_EVENT && find_member(entry, ",\"save_on\":").text)
        return span_string(find_member(entry, ",\"name\":"), storage);
    return NULL;
}

static void on_entry(const struct entry *entry)
{
    if (!publisher_config->ring.enabled)
        return;
    silent_since = 0;
    advance_to(entry->facts.time);
    past.bytes_max = publisher_config->buffer_bytes;
    past_add(&past, entry);
    if (entry->facts.type == RECORD_NOTE)
        save_remember_note(entry);

    AUTO_BUFFER struct buffer storage = {0};
    const char *name = trigger_name(entry, &storage);
    if (!name)
        return;
    if (triggered || entry->facts.time < held_off_until) {
        n_skipped++;
        return;
    }
    triggered = xcalloc(1, sizeof(*triggered));
    triggered->cause_time = entry->facts.time;
    snprintf(triggered->cause, sizeof(triggered->cause), "%s", name);
    held_off_until = entry->facts.time + publisher_config->ring.hold_off;
}

static void on_tick(void)
{
    if (!publisher_config->ring.enabled)
        return;
    uint64_t now = clock_now();
    silent_since = silent_since ?: now;
    if (now - silent_since > RECORD_DELAY_MAX)
        advance_to(now - worker_setup.start - RECORD_DELAY_MAX);
}

static struct save *save_now(void)
{
    struct save *save = xcalloc(1, sizeof(*save));
    window_init(&save->window, &past, window_start(stream_time));
    return save;
}

static bool on_request(const struct output_request *request, struct output *output)
{
    if (request->kind != OUTPUT_SAVE)
        return false;
    struct span params = {request->text, strlen(request->text)};
    struct span config = span_member(params, "config");
    AUTO_FREE char *config_text = xstrndup(config.text, config.length);
    bool wants_triggered = span_starts_with(span_member(params, "triggered"), 't');
    if (wants_triggered && n_set_aside == 0)
        save_send_nothing(output, n_skipped);
    else if (save_may_begin(output))
        save_send(wants_triggered ? take_oldest() : save_now(), output, config_text, n_skipped);
    return true;
}

const struct observer flight_observer = {
    .on_entry = on_entry,
    .on_tick = on_tick,
    .on_finish = close_triggered,
    .on_request = on_request,
};
