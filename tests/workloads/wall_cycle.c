/* Usage: wall_cycle CYCLES [SLEEP_MS]
 * Spins for 10 ms and sleeps for 90, beside a thread that never wakes. Prints the nanoseconds that
 * went to each, and how long the other thread lived. */
#include "spin.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t wall_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

PLANTED static void spinning(void)
{
    uint64_t end = wall_ns() + 10000000;
    while (wall_ns() < end)
        for (int i = 0; i < 5000; i++)
            __asm__ volatile("");
}

PLANTED static void sleeping(long milliseconds)
{
    usleep(milliseconds * 1000);
}

PLANTED static void *never_wakes(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    long cycles = strtol(argv[1], NULL, 10);
    long sleep_ms = argc > 2 ? strtol(argv[2], NULL, 10) : 90;
    pthread_t thread;
    uint64_t start = wall_ns();
    pthread_create(&thread, NULL, never_wakes, NULL);

    uint64_t spun = 0;
    uint64_t slept = 0;
    for (long i = 0; i < cycles; i++) {
        uint64_t before = wall_ns();
        spinning();
        uint64_t between = wall_ns();
        sleeping(sleep_ms);
        spun += between - before;
        slept += wall_ns() - between;
    }
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", spun, slept, wall_ns() - start);
    return 0;
}
