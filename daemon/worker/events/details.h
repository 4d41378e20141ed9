/* The keys of an `event` record that say what its arguments mean. */
#pragma once

#include "daemon/abi/kdebug.h"
#include "daemon/worker/record.h"

void details_put(struct record *record, const struct raw_event *event);
