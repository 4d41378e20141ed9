/* requests COUNT: serves that many requests, and prints how long each took by its own clock, in
 * nanoseconds. One in 50 takes a slow path. Each hashes, three parts for a lookup and one for a
 * store. Meanwhile a second thread is busy with something else. */
#include "spin.h"

#include <kperf/kdebug.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

PLANTED static void hash(long milliseconds, int depth)
{
    if (depth > 0)
        hash(milliseconds, depth - 1);
    else
        spin_ms(milliseconds);
}

PLANTED static void lookup(void)
{
    hash(3, 4);
}

PLANTED static void store(void)
{
    hash(1, 2);
}

PLANTED static void reload_cache(void)
{
    spin_ms(80);
}

PLANTED static void handle(long number)
{
    lookup();
    store();
    if (number % 50 == 25)
        reload_cache();
}

PLANTED static void *background(void *unused)
{
    pthread_setname_np(pthread_self(), "background");
    spin_ms(300);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, background, NULL);
    for (long number = 0; argc > 1 && number < atol(argv[1]); number++) {
        kperf_signpost_begin("request");
        uint64_t start = now_ns();
        handle(number);
        uint64_t end = now_ns();
        kperf_signpost_end("request");
        kperf_signpost_begin("log");
        printf("%lu\n", end - start);
        kperf_signpost_end("log");
    }
    return pthread_join(thread, NULL);
}
