/* Usage: varied_stacks SECONDS. Descends 60 calls deep through 16 functions, each chosen at random,
 * so that nearly every sample has a stack of its own. Prints its CPU time. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>

#define DEPTH 60
#define SPINS 20000
#define DESCENTS_PER_CLOCK_READ 100

#define EACH_OF_EIGHT(apply, group)                                                 \
    apply(group##0) apply(group##1) apply(group##2) apply(group##3) apply(group##4) \
        apply(group##5) apply(group##6) apply(group##7)
#define EACH_BRANCH(apply) EACH_OF_EIGHT(apply, left) EACH_OF_EIGHT(apply, right)
#define DECLARE(name) PLANTED static void name(int depth);
#define LIST(name) name,
#define DEFINE(name)            \
    static void name(int depth) \
    {                           \
        descend(depth);         \
    }

EACH_BRANCH(DECLARE)
static void (*const branches[])(int depth) = {EACH_BRANCH(LIST)};
static uint64_t chance = 1;

/* It is inlined, so each call is two frames of a stack. */
static inline __attribute__((always_inline)) void descend(int depth)
{
    chance = chance * 6364136223846793005U + 1442695040888963407U;
    if (depth > 0) {
        branches[chance >> 60](depth - 1);
        return;
    }
    for (volatile int i = 0; i < SPINS; i++)
        continue;
}

EACH_BRANCH(DEFINE)

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    while ((double)thread_cpu_ns() < seconds * 1e9)
        for (int i = 0; i < DESCENTS_PER_CLOCK_READ; i++)
            descend(DEPTH);
    printf("%f\n", (double)thread_cpu_ns() / 1e9);
    return 0;
}
