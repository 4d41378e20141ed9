/* Calls an empty function of a library over and over. */
#include "../spin.h"

void empty(void);

PLANTED static void caller(void)
{
    for (uint64_t end = thread_cpu_ns() + 150000000; thread_cpu_ns() < end;)
        for (int i = 0; i < 100000; i++)
            empty();
}

PLANTED int main(void)
{
    caller();
    return 0;
}
