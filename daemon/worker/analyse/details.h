/* The keys of an `event` record that say what its arguments mean. */
#pragma once

#include "daemon/ipc/kdebug.h"
#include "daemon/worker/handoff/record.h"
#include "daemon/worker/track/track.h"

void details_put(struct record *record, const struct raw_event *event,
                 const struct tracker *tracker);
