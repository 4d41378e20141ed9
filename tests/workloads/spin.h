/* What the workloads share. Work is measured in CPU time, so a busy machine does not change it. */
#pragma once

#include <stdint.h>
#include <time.h>

/* A function that keeps its own frame and its own name. */
#if defined(__clang__)
#define PLANTED __attribute__((noinline, disable_tail_calls))
#else
#define PLANTED __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline uint64_t thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin_ms(long milliseconds)
{
    uint64_t end = thread_cpu_ns() + (uint64_t)milliseconds * 1000000U;
    while (thread_cpu_ns() < end)
        for (int i = 0; i < 50000; i++)
            __asm__ volatile("");
}
