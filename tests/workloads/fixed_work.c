/* fixed_work PARSE SOLVE PRINT: three functions, each with that much work. Unlike a spin by the
 * clock, it takes longer on a slow machine, as a real program does. */
#include "spin.h"

#include <stdlib.h>

#define ROUNDS 20
#define STEPS_PER_UNIT 300000L

static volatile unsigned long result;

static inline __attribute__((always_inline)) void work(long units, unsigned long factor)
{
    unsigned long value = 1;
    for (long i = 0; i < units * STEPS_PER_UNIT; i++)
        value = value * factor + (value >> 7);
    result = value;
}

PLANTED static void parse(long units)
{
    work(units, 6364136223846793005UL);
}

PLANTED static void solve(long units)
{
    work(units, 2862933555777941757UL);
}

PLANTED static void print(long units)
{
    work(units, 3202034522624059733UL);
}

int main(int argc, char **argv)
{
    for (int round = 0; argc == 4 && round < ROUNDS; round++) {
        parse(atol(argv[1]));
        solve(atol(argv[2]));
        print(atol(argv[3]));
    }
    return 0;
}
