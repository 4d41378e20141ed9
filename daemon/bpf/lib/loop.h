/* A loop that every verifier can see the end of, whichever compiler built it. */
#pragma once

#include "daemon/bpf/lib/kernel.h"

static __always_inline __u32 unoptimised(__u32 value)
{
    barrier_var(value);
    return value;
}

/* Counts up to COUNT, and never past the constant LIMIT. Left alone, clang 19 folds the two bounds
 * into one test for equality, which Linux 6.1 takes for a loop with no end. */
#define FOR_BELOW(index, count, limit) \
    for (__u32 index = 0; index < (limit) && index < unoptimised(count); index++)
