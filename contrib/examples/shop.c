/* A small program with something for each part of the guide to find.
 *
 *     cc -O2 -g -pthread -Iinclude contrib/examples/shop.c -o shop
 *     ./shop [REQUESTS]
 *
 * The main thread serves requests. Now and then a janitor thread holds the cache's lock for 50 ms.
 */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <kperf/kdebug.h>
#include <kperf/queue.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Keeps each function's frame, so that the profile reads like the source. */
#define SEPARATE __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

static long cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define COMPUTE(milliseconds)                                                             \
    for (long end = cpu_microseconds() + (milliseconds)*1000L; cpu_microseconds() < end;) \
        for (int i = 0; i < 50000; i++)                                                   \
    __asm__ volatile("")

SEPARATE static void rebuild_index(void)
{
    COMPUTE(50);
}

SEPARATE static void compact_cache(void)
{
    pthread_mutex_lock(&cache_lock);
    rebuild_index();
    pthread_mutex_unlock(&cache_lock);
    NO_TAIL_CALL();
}

static void *janitor(void *unused)
{
    pthread_setname_np(pthread_self(), "janitor");
    while (usleep(250000) == 0)
        compact_cache();
    return unused;
}

SEPARATE static void cache_lookup(void)
{
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
    NO_TAIL_CALL();
}

SEPARATE static void render_page(void)
{
    COMPUTE(4);
}

SEPARATE static void handle_request(int log)
{
    kperf_signpost_begin("request");
    cache_lookup();
    render_page();
    if (write(log, "served\n", 7) < 0)
        abort();
    kperf_signpost_end("request");
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_create(&thread, NULL, janitor, NULL);
    int log = open("/dev/null", O_WRONLY);
    for (long left = argc > 1 ? atol(argv[1]) : 100; left > 0; left--) {
        if (left % 4 == 0)
            kperf_queue_enter(1, "shop.checkout");
        else
            kperf_queue_enter(2, "shop.browse");
        handle_request(log);
        kperf_queue_leave();
        usleep(2000);
    }
    return 0;
}
