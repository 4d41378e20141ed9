/* Holds each run, and each user's runs together, to their limits on memory. Use is measured from
 * outside, since a worker is not trusted and its libraries allocate too. A worker is told how much
 * it may have, so that it can make do with less; a run that goes over all the same is ended. */
#pragma once

#include "daemon/server/session/run.h"
#include "proto/base/duration.h"

#define MEMORY_CHECK_PERIOD (100 * MILLISECOND)
/* While only sessions with a history run. They are the administrator's, and must cost little. */
#define MEMORY_LEISURELY_PERIOD SECOND

/* The limits and the first grant for a run that is about to begin. It is watched from then on. */
struct run_memory memory_admit(struct server *server, uid_t uid, bool restricted,
                               struct run_cost cost);
/* Brings each run's use up to date. */
void memory_measure(struct server *server);
