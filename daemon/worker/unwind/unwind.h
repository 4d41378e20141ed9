/* Walks a captured stack, choosing the method frame by frame. */
#pragma once

#include "daemon/worker/callchain.h"
#include "daemon/worker/capture.h"
#include "daemon/worker/unwind/space.h"

/* The result lasts until the next call. */
const struct callchain *unwind(const struct address_space *space, const struct capture *capture);
