/* Puts its thread and process in a known state, and then spins. Prints its own view of itself. */
#include "spin.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TOUCHED_BYTES (200 << 20)
#define IOPRIO_WHO_PROCESS 1
#define IOPRIO_BEST_EFFORT (2 << 13)

PLANTED static void *short_lived(void *unused)
{
    spin_ms(50);
    return unused;
}

PLANTED static void as_batch(void)
{
    spin_ms(30);
}

PLANTED static void at_last(void)
{
    spin_ms(50);
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, short_lived, NULL);
    pthread_join(thread, NULL);
    char *memory =
        mmap(NULL, TOUCHED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(memory, 1, TOUCHED_BYTES);

    if (setpriority(PRIO_PROCESS, 0, 0) < 0 ||
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) < 0 ||
        syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_BEST_EFFORT | 5) < 0 ||
        prctl(PR_SET_TIMERSLACK, 123456) < 0)
        return 1;
    as_batch();
    if (setpriority(PRIO_PROCESS, 0, 10) < 0 ||
        syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_BEST_EFFORT | 7) < 0)
        return 1;
    usleep(1000);
    at_last();

    struct rusage own;
    struct rusage all;
    getrusage(RUSAGE_THREAD, &own);
    getrusage(RUSAGE_SELF, &all);
    printf("%lu %ld %ld %ld\n", (unsigned long)thread_cpu_ns(), own.ru_minflt + own.ru_majflt,
           own.ru_nvcsw + own.ru_nivcsw, all.ru_majflt);
    return 0;
}
