/* Prints the CPU time, in nanoseconds, of one call of kdebug_trace() out of COUNT. */
#include <kperf/kdebug.h>
#include <stdio.h>
#include <time.h>

static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    uint64_t count = strtoull(argv[1], NULL, 10);
    double start = cpu_time();
    for (uint64_t i = 0; i < count; i++)
        kdebug_trace(KDBG_EVENTID(DBG_APPS, 1, 1), i, 0, 0, 0);
    printf("%.2f\n", (cpu_time() - start) / (double)count);
    return 0;
}
