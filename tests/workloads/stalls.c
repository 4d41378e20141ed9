/* Planted waits: `stalls KIND ROUNDS MILLISECONDS`. Each round prints how long the main thread
 * waited by its own clock, in nanoseconds. */
#include "spin.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PIPE_BYTES 4096
#define SYNCED_BYTES (16 << 20)

static long rounds;
static long milliseconds;
static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
static atomic_int held;
static sem_t go;
static sem_t work;
static int ends[2];
static char bytes[SYNCED_BYTES];

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

static void check(int succeeded, const char *what)
{
    if (succeeded)
        return;
    perror(what);
    exit(1);
}

static inline __attribute__((always_inline)) void spin_by_the_clock(void)
{
    for (uint64_t end = now_ns() + milliseconds * 1000000U; now_ns() < end;)
        for (int i = 0; i < 20000; i++)
            __asm__ volatile("");
}

PLANTED static void rebuild_index(void)
{
    spin_by_the_clock();
}

PLANTED static void compact_cache(void)
{
    pthread_mutex_lock(&cache);
    held = 1;
    while (held)
        sched_yield();
    rebuild_index();
    pthread_mutex_unlock(&cache);
}

PLANTED static void cache_lookup(void)
{
    held = 0;
    pthread_mutex_lock(&cache);
    pthread_mutex_unlock(&cache);
}

PLANTED static void handle_request(void)
{
    while (!held)
        sched_yield();
    cache_lookup();
}

PLANTED static void burn(void)
{
    spin_by_the_clock();
}

static void hog_cpu(void)
{
    sem_post(&work);
    burn();
}

PLANTED static void await_work(void)
{
    sem_wait(&work);
}

PLANTED static void stay_runnable(void)
{
    while (!held)
        ;
    held = 0;
}

static void preempt(void)
{
    usleep(2000);
    burn();
    held = 1;
}

PLANTED static void nap(void)
{
    usleep(milliseconds * 1000);
}

PLANTED static void await_events(void)
{
    poll(NULL, 0, (int)milliseconds);
}

PLANTED static void write_much(void)
{
    check(write(ends[1], bytes, (milliseconds + 1) * PIPE_BYTES) > 0, "write");
}

PLANTED static void read_slowly(void)
{
    char page[PIPE_BYTES];
    for (long i = 0; i <= milliseconds; i++) {
        usleep(1000);
        check(read(ends[0], page, sizeof(page)) == sizeof(page), "read");
    }
}

PLANTED static void commit(void)
{
    int fd = open("synced", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    check(write(fd, bytes, sizeof(bytes)) > 0 && fsync(fd) == 0, "fsync");
    close(fd);
}

static const struct kind {
    const char *name;
    void (*wait)(void);
    const char *partner_name;
    void (*partner)(void);
    int is_real_time;
} kinds[] = {
    {"mutex", handle_request, "janitor", compact_cache, 0},
    {"hog", await_work, "hog", hog_cpu, 1},
    {"preempt", stay_runnable, "hog", preempt, 1},
    {"pipe", write_much, "reader", read_slowly, 0},
    {"sleep", nap, NULL, NULL, 0},
    {"poll", await_events, NULL, NULL, 0},
    {"fsync", commit, NULL, NULL, 0},
};

static void *run_partner(void *argument)
{
    const struct kind *kind = argument;
    pthread_setname_np(pthread_self(), kind->partner_name);
    for (long round = 0; round < rounds; round++) {
        sem_wait(&go);
        /* The main thread must be asleep before it can be woken. */
        if (kind->wait == await_work)
            usleep(2000);
        kind->partner();
    }
    return NULL;
}

static void set_priority(pthread_t thread, int priority)
{
    struct sched_param parameters = {.sched_priority = priority};
    check(pthread_setschedparam(thread, SCHED_FIFO, &parameters) == 0, "SCHED_FIFO");
}

static void start_partner(const struct kind *kind)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (kind->is_real_time) {
        check(sched_setaffinity(0, sizeof(one), &one) == 0, "sched_setaffinity");
        set_priority(pthread_self(), 1);
    }
    pthread_t thread;
    check(pthread_create(&thread, NULL, run_partner, (void *)kind) == 0, "pthread_create");
    if (kind->is_real_time)
        set_priority(thread, 2);
}

int main(int argc, char **argv)
{
    const struct kind *kind = kinds;
    while (argc == 4 && strcmp(kind->name, argv[1]) != 0)
        kind++;
    rounds = atol(argv[2]);
    milliseconds = atol(argv[3]);
    sem_init(&go, 0, 0);
    sem_init(&work, 0, 0);
    check(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES) > 0, "pipe");
    if (kind->partner)
        start_partner(kind);
    for (long round = 0; round < rounds; round++) {
        uint64_t start = now_ns();
        sem_post(&go);
        kind->wait();
        printf("%lu\n", now_ns() - start);
    }
    return 0;
}
