/* The chain of a Swift async function's callers, which the kernel side copied with the stack. */
#pragma once

#include "daemon/code/module/callchain.h"
#include "daemon/code/module/capture.h"
#include "daemon/code/module/space.h"

/* Takes STACK, which is from malloc(), and returns it with the capture's async chain, if any. */
struct callchain *async_append(struct callchain *stack, const struct address_space *space,
                               const struct capture *capture);
