/* Collects finished records for the handoff, in order of time. A record that waits for a pended
 * capture holds its place, and those after it wait too. */
#pragma once

#include "daemon/worker/handoff/record.h"

/* With this much waiting, pends are read at once instead of after PEND_WAIT_MAX. */
#define OUTBOX_CROWDED_BYTES (4 * MIB)

/* Moves the time of new records on. It never goes back, so a straggler is dated a little late. */
void outbox_advance(uint64_t time);

/* Starts a record at the current time. Only one is built at once. */
struct record *outbox_begin(enum record_type type);
void outbox_emit(struct record *record);
void outbox_lost(uint64_t count, const char *reason);
void outbox_note(const char *format, ...) PRINTF_LIKE(1);
void outbox_count_capture(void);

struct outbox_place *outbox_hold_place(void);
/* Records emitted between these two calls go to PLACE, and have its time. */
void outbox_enter_place(struct outbox_place *place);
void outbox_leave_place(void);

bool outbox_is_crowded(void);
/* Hands over everything before the first place that is still held. */
void outbox_flush(void);
