/* How often a thread's samples go into or out of each function. A timer is regular, so it measures
 * one long call far better than as much time in many short ones. Half of this count estimates the
 * variance of the function's number of samples, whichever kind it has. */
#pragma once

#include "proto/query/rows.h"
#include "proto/query/store.h"

typedef void switches_consumer(const struct stream_frame *frame, uint64_t count, void *user);

/* STORE has a timeline. The frames are those of QUERY's rows, which are of one measure. */
void switches_count(const struct store *store, const struct rows_query *query,
                    switches_consumer *consume, void *user);
