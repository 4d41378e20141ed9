/* Members of records that several views read, and that the decoder leaves as text. */
#pragma once

#include "proto/base/json/span.h"
#include "proto/query/stream/allowance.h"
#include "proto/wire/event_ids.h"

/* As span_string(). With an ALLOWANCE, a name longer than MAX keeps its start, and ends in its size
 * and a hash, so that different names stay different. */
const char *members_read_name(struct span value, size_t max, const struct allowance *allowance,
                              struct buffer *storage);
/* Reads an RFC 3339 time as nanoseconds since 1970, and returns whether VALUE is one. */
bool members_read_date(struct span value, uint64_t *time);
/* The stream's time 0, in nanoseconds since 1970; 0 if the `session` record does not give it. */
uint64_t members_wall_start(struct span session);
/* What the `session` record gives as the threshold of stalls; 0 if it gives none. */
uint64_t members_stall_threshold(struct span session);
/* Reads an event's "args". Those that ARRAY lacks are left alone. */
void members_read_arguments(struct span array, uint64_t arguments[EVENT_ARGUMENTS]);
