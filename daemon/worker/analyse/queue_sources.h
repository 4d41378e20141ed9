/* Keeps the capturer told of where each process's threads name their queues. Mappings arrive ahead
 * of ordering, so that a new process is labelled at once; forks and execs come later, in order, and
 * apply only to the mappings that are older than they are. */
#pragma once

#include "daemon/ipc/raw.h"

void queue_sources_on_mapping(const struct raw_mapping *mapping);
/* Ignores the kinds that do not concern it. */
void queue_sources_on_record(const struct raw_header *record);
/* Sends what has changed, as far as that does not mean waiting for the capturer. */
void queue_sources_send(void);
