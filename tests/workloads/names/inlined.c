/* Spins in an inlined function inside a static one, which only debug information can name. */
#include "../spin.h"

#include <stdio.h>
#include <stdlib.h>

#ifndef ROUNDS
#define ROUNDS 50000
#endif

static inline __attribute__((always_inline)) void inner(void)
{
    for (int i = 0; i < ROUNDS; i++)
        __asm__ volatile(""); /* the hot line */
}

PLANTED static void outer(long milliseconds)
{
    uint64_t end = thread_cpu_ns() + (uint64_t)milliseconds * 1000000U;
    while (thread_cpu_ns() < end)
        inner(); /* the call */
}

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    outer(argc > 1 ? strtol(argv[1], NULL, 10) : 60);
    return 0;
}
