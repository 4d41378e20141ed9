/* Five times, the real-time thread "hog" wakes the thread "victim" and then keeps their one CPU for
 * 30 ms. The victim is real-time too, at kernel priority 89, so that nothing else delays it. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 5
#define HOLD_NS 30000000L
#define VICTIM_PRIORITY 10
#define HOG_PRIORITY 50

static sem_t wake;
static sem_t ready;

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void become(const char *name, int priority)
{
    pthread_setname_np(pthread_self(), name);
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){priority}) < 0) {
        perror("sched_setscheduler");
        exit(1);
    }
}

static void *victim(void *unused)
{
    become("victim", VICTIM_PRIORITY);
    for (int round = 0; round < ROUNDS; round++) {
        sem_post(&ready);
        sem_wait(&wake);
    }
    return unused;
}

int main(void)
{
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof(one_cpu), &one_cpu);
    sem_init(&wake, 0, 0);
    sem_init(&ready, 0, 0);
    pthread_t thread;
    pthread_create(&thread, NULL, victim, NULL);
    become("hog", HOG_PRIORITY);
    for (int round = 0; round < ROUNDS; round++) {
        sem_wait(&ready);
        usleep(20000);
        sem_post(&wake);
        for (long end = now_ns() + HOLD_NS; now_ns() < end;)
            continue;
    }
    return pthread_join(thread, NULL);
}
