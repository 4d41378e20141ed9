/* Keeps what the kernel side has said of each thread's descriptors, for its events and stalls. */
#pragma once

#include "daemon/ipc/descriptor.h"
#include "daemon/worker/analyse/analysis.h"

/* Writes the member "descriptor", if SLOT of thread TID has one. */
void descriptors_put(const struct analysis *analysis, uint32_t tid, uint32_t slot,
                     struct buffer *out);
