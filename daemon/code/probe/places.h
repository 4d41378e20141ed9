/* Finds in an ELF file the places where a probe must be set, for the capturer. */
#pragma once

#include "daemon/code/module/runtime.h"
#include "daemon/ipc/probes.h"

void places_find(const struct runtime *const *runtimes, struct notes *notes, int fd,
                 const struct probe_query *query, struct probe_answer *answer);
