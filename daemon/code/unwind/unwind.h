/* Walks a captured stack, choosing the method frame by frame. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/code/module/capture.h"
#include "daemon/code/module/space.h"

/* The result lasts until the next call. */
const struct callchain *unwind(const struct address_space *space, const struct capture *capture);
