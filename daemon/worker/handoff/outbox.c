#include "daemon/worker/handoff/outbox.h"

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

void outbox_init(struct outbox *outbox, struct handoff *handoff, struct modules *modules,
                 uint64_t start)
{
    *outbox = (struct outbox){handoff, modules, start, .record.kernel = &modules->kernel};
    STAILQ_INIT(&outbox->places);
}

void outbox_advance(struct outbox *outbox, uint64_t time)
{
    if (time > outbox->start)
        outbox->now = MAX(outbox->now, time - outbox->start);
}

struct record *outbox_begin(struct outbox *outbox, enum record_type type)
{
    record_reset(&outbox->record, type, outbox->entered ? outbox->entered->time : outbox->now);
    return &outbox->record;
}

void outbox_emit(struct outbox *outbox, struct record *record)
{
    record->facts.captures = outbox->n_captures;
    outbox->n_captures = 0;
    if (!outbox->last_place) {
        record_pack(record, &outbox->ready);
        if (outbox->ready.length >= BATCH_BYTES)
            handoff_give(outbox->handoff, &outbox->ready);
        return;
    }
    struct buffer *out =
        outbox->entered ? &outbox->entered->records : &outbox->last_place->followers;
    outbox->waiting_bytes -= out->length;
    record_pack(record, out);
    outbox->waiting_bytes += out->length;
}

void outbox_lost(struct outbox *outbox, uint64_t count, const char *reason)
{
    struct record *record = outbox_begin(outbox, RECORD_LOST);
    record->facts.weight = count;
    json_put_uint(&record->text, "count", count);
    json_put_string(&record->text, "reason", reason);
    outbox_emit(outbox, record);
}

void outbox_note(struct outbox *outbox, const char *message)
{
    struct record *record = outbox_begin(outbox, RECORD_NOTE);
    json_put_string(&record->text, "message", message);
    outbox_emit(outbox, record);
}

void outbox_count_capture(struct outbox *outbox)
{
    outbox->n_captures++;
}

struct outbox_place *outbox_hold_place(struct outbox *outbox)
{
    outbox->last_place = xcalloc(1, sizeof(*outbox->last_place));
    outbox->last_place->time = outbox->now;
    outbox->last_place->held = true;
    STAILQ_INSERT_TAIL(&outbox->places, outbox->last_place, link);
    return outbox->last_place;
}

void outbox_enter_place(struct outbox *outbox, struct outbox_place *place)
{
    outbox->entered = place;
}

static void move_to_ready(struct outbox *outbox, struct buffer *records)
{
    outbox->waiting_bytes -= records->length;
    buffer_append(&outbox->ready, records->data, records->length);
    buffer_done(records);
    if (outbox->ready.length >= BATCH_BYTES)
        handoff_give(outbox->handoff, &outbox->ready);
}

void outbox_leave_place(struct outbox *outbox)
{
    TAKE(outbox->entered)->held = false;
    for (struct outbox_place *place; (place = STAILQ_FIRST(&outbox->places)) && !place->held;) {
        STAILQ_REMOVE_HEAD(&outbox->places, link);
        move_to_ready(outbox, &place->records);
        move_to_ready(outbox, &place->followers);
        if (place == outbox->last_place)
            outbox->last_place = NULL;
        free(place);
    }
}

bool outbox_is_crowded(struct outbox *outbox)
{
    return outbox->waiting_bytes >= OUTBOX_CROWDED_BYTES;
}

static void put_behind_all(struct outbox *outbox, const struct packed_record *packed)
{
    buffer_append(outbox->last_place ? &outbox->last_place->followers : &outbox->ready, packed,
                  packed->size);
    outbox->waiting_bytes += outbox->last_place ? packed->size : 0;
}

/* A place that is still held can only get a stack that uses its modules, and so none that has been
 * retired. */
static void put_retirement(struct outbox *outbox, struct module *module)
{
    struct packed_retirement packed = {{{.type = RECORD_RETIREMENT}, sizeof(packed)}, module};
    put_behind_all(outbox, &packed.header);
}

void outbox_put_progress(struct outbox *outbox, uint64_t time)
{
    struct packed_record packed = {{time - MIN(time, outbox->start), .type = RECORD_PROGRESS},
                                   sizeof(packed)};
    put_behind_all(outbox, &packed);
}

void outbox_flush(struct outbox *outbox)
{
    for (const char *message; (message = notes_take(&outbox->notes));)
        outbox_note(outbox, message);
    for (struct module *module; (module = modules_take_retired(outbox->modules));)
        put_retirement(outbox, module);
    handoff_give(outbox->handoff, &outbox->ready);
}
