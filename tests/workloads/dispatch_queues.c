/* Usage: dispatch_queues split|odd [LIBRARY]
 * Runs one function on libdispatch queues. With LIBRARY, that is loaded by dlopen(). */
#include "spin.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#define ROUNDS 20

typedef void task(void *context);
static void *(*queue_create)(const char *label, void *attributes);
static void (*queue_async)(void *queue, void *context, task *work);
static sem_t finished;

PLANTED static void work(void *milliseconds)
{
    spin_ms((long)milliseconds);
    sem_post(&finished);
}

/* Finds the current queue in this thread's block of the library, and points it at nothing. */
PLANTED static void wild_work(void *queue)
{
    void *volatile *slot = __builtin_thread_pointer();
    while (*slot != queue)
        slot--;
    *slot = (void *)0xdead0000;
    spin_ms(40);
    *slot = queue;
    sem_post(&finished);
}

static void run(void *queue, task *function, void *context)
{
    queue_async(queue, context, function);
    sem_wait(&finished);
}

int main(int argc, char **argv)
{
    void *library = argc > 2 ? dlopen(argv[2], RTLD_NOW) : dlopen(NULL, RTLD_NOW);
    queue_create = dlsym(library, "dispatch_queue_create");
    queue_async = dlsym(library, "dispatch_async_f");
    if (!queue_create || !queue_async)
        return 1;
    sem_init(&finished, 0, 0);

    if (strcmp(argv[1], "split") == 0) {
        void *heavy = queue_create("app.heavy", NULL);
        void *light = queue_create("app.light", NULL);
        for (int i = 0; i < ROUNDS; i++) {
            run(heavy, work, (void *)30);
            run(light, work, (void *)10);
        }
        return 0;
    }
    char long_label[300] = {0};
    memset(long_label, 'x', sizeof(long_label) - 1);
    run(queue_create("warm-up", NULL), work, (void *)100);
    run(queue_create(NULL, NULL), work, (void *)40);
    run(queue_create(long_label, NULL), work, (void *)40);
    void *wild = queue_create("wild", NULL);
    run(wild, wild_work, wild);
    return 0;
}
