/* Finds in an ELF file the places where a probe must be set, for the capturer. */
#pragma once

#include "daemon/code/name/naming.h"
#include "daemon/ipc/probes.h"

void places_find(struct naming *naming, struct notes *notes, int fd,
                 const struct probe_query *query, struct probe_answer *answer);
