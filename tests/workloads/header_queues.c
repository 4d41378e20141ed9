/* Names its work with <kperf/queue.h>, in every way that a label can be awkward. The serial says
 * which. It also compiles as C++. */
#include "spin.h"

#include <kperf/queue.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096L

/* So far from anything else that the process never pages it in. */
static const struct {
    char before[64 * PAGE];
    char label[64 * PAGE];
} untouched = {"padding", "never read"};

PLANTED static void work(uint64_t serial, const char *label, long milliseconds)
{
    kperf_queue_enter(serial, label);
    spin_ms(milliseconds);
    kperf_queue_leave();
}

PLANTED static void outside(void)
{
    spin_ms(30);
}

PLANTED static void *waits(void *unused)
{
    kperf_queue_enter(9, "waiting");
    usleep(100000);
    kperf_queue_leave();
    return unused;
}

int main(void)
{
    char *page =
        (char *)mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(page + PAGE, PAGE);
    memset(page, 'x', 63);
    memcpy(page + 63, "\xc3\xa9 and more", 12);
    memcpy(page + PAGE - 5, "edge", 5);

    work(1, "app.db", 100);
    work(2, NULL, 30);
    work(3, page, 30);
    work(4, page + PAGE, 30);
    work(5, page + PAGE - 5, 30);
    work(6, untouched.label, 30);
    work(7, "\"a\"\n\xff", 30);
    outside();

    pthread_t thread;
    pthread_create(&thread, NULL, waits, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        work(8, "child", 300);
    wait(NULL);
    return 0;
}
