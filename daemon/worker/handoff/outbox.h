/* Collects finished records for the handoff, in order of time. A record that waits for a pended
 * capture holds its place, and those after it wait too. */
#pragma once

#include "daemon/worker/handoff/handoff.h"
#include "daemon/worker/handoff/record.h"

/* With this much waiting, pends are read at once instead of after PEND_WAIT_MAX. */
#define OUTBOX_CROWDED_BYTES (4 * MIB)

struct outbox {
    struct handoff *handoff;
    struct modules *modules;
    uint64_t start;     /* of the session */
    uint64_t now;       /* since then */
    struct notes notes; /* these go out at the next flush, once each */
    struct record record;
    STAILQ_HEAD(, outbox_place) places;
    struct outbox_place *last_place;
    struct outbox_place *entered;
    struct buffer ready;
    size_t waiting_bytes;
    uint32_t n_captures;
};

void outbox_init(struct outbox *outbox, struct handoff *handoff, struct modules *modules,
                 uint64_t start);

/* Moves the time of new records on. It never goes back, so a straggler is dated a little late. */
void outbox_advance(struct outbox *outbox, uint64_t time);

/* Starts a record at the current time. Only one is built at once. */
struct record *outbox_begin(struct outbox *outbox, enum record_type type);
void outbox_emit(struct outbox *outbox, struct record *record);
void outbox_lost(struct outbox *outbox, uint64_t count, const char *reason);
void outbox_note(struct outbox *outbox, const char *message);
void outbox_count_capture(struct outbox *outbox);

struct outbox_place *outbox_hold_place(struct outbox *outbox);
/* Records emitted between these two calls go to PLACE, and have its time. */
void outbox_enter_place(struct outbox *outbox, struct outbox_place *place);
void outbox_leave_place(struct outbox *outbox);

bool outbox_is_crowded(struct outbox *outbox);
/* Every raw record up to TIME has been seen. */
void outbox_put_progress(struct outbox *outbox, uint64_t time);
/* Hands over everything before the first place that is still held. */
void outbox_flush(struct outbox *outbox);
