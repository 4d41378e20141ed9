#include "daemon/worker/handoff/outbox.h"

#include "daemon/worker/handoff/handoff.h"
#include "daemon/worker/worker.h"

#include <stdarg.h>
#include <sys/param.h>
#include <sys/queue.h>

#define BATCH_BYTES (256 * KIB)

struct outbox_place {
    STAILQ_ENTRY(outbox_place) link;
    uint64_t time;
    bool held;
    struct buffer records;
    struct buffer followers; /* what was emitted after it and before the next place */
};

static STAILQ_HEAD(, outbox_place) places = STAILQ_HEAD_INITIALIZER(places);
static struct outbox_place *last_place;
static struct outbox_place *entered;
static struct buffer ready;
static size_t waiting_bytes;
static uint64_t now;
static uint32_t n_captures;

void outbox_advance(uint64_t time)
{
    if (time > worker_setup.start)
        now = MAX(now, time - worker_setup.start);
}

struct record *outbox_begin(enum record_type type)
{
    static struct record record;
    record_reset(&record, type, entered ? entered->time : now);
    return &record;
}

void outbox_emit(struct record *record)
{
    record->facts.captures = n_captures;
    n_captures = 0;
    if (!last_place) {
        record_pack(record, &ready);
        if (ready.length >= BATCH_BYTES)
            handoff_give(&ready);
        return;
    }
    struct buffer *out = entered ? &entered->records : &last_place->followers;
    waiting_bytes -= out->length;
    record_pack(record, out);
    waiting_bytes += out->length;
}

void outbox_lost(uint64_t count, const char *reason)
{
    struct record *record = outbox_begin(RECORD_LOST);
    record->facts.weight = count;
    json_put_uint(&record->text, "count", count);
    json_put_string(&record->text, "reason", reason);
    outbox_emit(record);
}

void outbox_note(const char *format, ...)
{
    char message[ERROR_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    struct record *record = outbox_begin(RECORD_NOTE);
    json_put_string(&record->text, "message", message);
    outbox_emit(record);
}

void outbox_count_capture(void)
{
    n_captures++;
}

struct outbox_place *outbox_hold_place(void)
{
    last_place = xcalloc(1, sizeof(*last_place));
    last_place->time = now;
    last_place->held = true;
    STAILQ_INSERT_TAIL(&places, last_place, link);
    return last_place;
}

void outbox_enter_place(struct outbox_place *place)
{
    entered = place;
}

static void move_to_ready(struct buffer *records)
{
    waiting_bytes -= records->length;
    buffer_append(&ready, records->data, records->length);
    buffer_done(records);
    if (ready.length >= BATCH_BYTES)
        handoff_give(&ready);
}

void outbox_leave_place(void)
{
    TAKE(entered)->held = false;
    for (struct outbox_place *place; (place = STAILQ_FIRST(&places)) && !place->held;) {
        STAILQ_REMOVE_HEAD(&places, link);
        move_to_ready(&place->records);
        move_to_ready(&place->followers);
        if (place == last_place)
            last_place = NULL;
        free(place);
    }
}

bool outbox_is_crowded(void)
{
    return waiting_bytes >= OUTBOX_CROWDED_BYTES;
}

void outbox_flush(void)
{
    handoff_give(&ready);
}
