/* Things to probe, each a known number of times. With "wait", it does them for each input line. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#define STORES 300
#define PAGES 2000

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore;
volatile long watched;
long price = -7;
static volatile int after_call;

PLANTED long triple(long number, long milliseconds)
{
    if (milliseconds > 0)
        usleep(1000 * milliseconds);
    return 3 * number;
}

PLANTED long descend(long depth)
{
    long below = depth > 0 ? descend(depth - 1) : 0;
    after_call = 1;
    return below + 1;
}

PLANTED static void sell(const int *items, long index)
{
    if (shop_sale_semaphore)
        STAP_PROBE4(shop, sale, index, items[index], price, 42);
}

PLANTED static void store(long value)
{
    watched = value;
}

PLANTED static void touch_pages(void)
{
    size_t size = (size_t)PAGES * getpagesize();
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += getpagesize())
        memory[at] = 1;
}

static long count_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

/* Returns how many page faults touching the pages took. */
PLANTED static long work(void)
{
    const int items[] = {10, -20, 30};
    for (long i = 0; i < 10; i++)
        triple(i - 2, i == 4 ? 60 : 0);
    descend(3);
    for (long i = 0; i < 3; i++)
        sell(items, i);
    for (long i = 0; i < STORES; i++)
        store(i);
    long before = count_faults();
    touch_pages();
    return count_faults() - before;
}

int main(int argc, char **argv)
{
    char line[16];
    setlinebuf(stdout);
    if (argc < 2) {
        printf("%ld\n", work());
        return 0;
    }
    puts("ready");
    while (fgets(line, sizeof(line), stdin))
        printf("%ld\n", work());
    return 0;
}
