/* Nearly all its time goes to one division. */
#include "spin.h"

#ifndef STEP
#define STEP 3
#endif

volatile unsigned long divisor = 7;

PLANTED static unsigned long reduce(long rounds)
{
    unsigned long value = 1;
    for (long i = 0; i < rounds; i++) {
        value = ~value / divisor; /* the hot line */
        value += STEP;
    }
    return value;
}

int main(void)
{
    uint64_t end = thread_cpu_ns() + 300000000;
    while (thread_cpu_ns() < end)
        reduce(100000);
    return 0;
}
