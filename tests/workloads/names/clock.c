/* Spends its time in the vDSO. */
#include "../spin.h"

int main(void)
{
    struct timespec now;
    for (uint64_t end = thread_cpu_ns() + 60000000U; thread_cpu_ns() < end;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    return 0;
}
