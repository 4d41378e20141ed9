/* Members of records that several views read, and that the decoder leaves as text. */
#pragma once

#include "proto/events/ids.h"
#include "proto/json/span.h"

/* The stream's time 0, in nanoseconds since 1970; 0 if the `session` record does not give it. */
uint64_t members_wall_start(struct span session);
/* Reads an event's "args". Those that ARRAY lacks are left alone. */
void members_read_arguments(struct span array, uint64_t arguments[EVENT_ARGUMENTS]);
