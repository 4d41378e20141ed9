/* Usage: hot ROUNDS. Three quarters of the time are on one line, which two others lead to. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned long sink;

/* clang-format off */
__attribute__((noinline)) static unsigned long heavy(unsigned long count, unsigned long sum)
{
    while (count--) sum = sum * sum + count; /* the hot line */
    return sum;
}

__attribute__((noinline)) static unsigned long light(unsigned long count, unsigned long sum)
{
    while (count--) sum = sum * sum - count; /* the warm line */
    return sum;
}
/* clang-format on */

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        sink = heavy(20000000, sink); /* the first call */
        sink = light(10000000, sink);
        sink = heavy(10000000, sink);
        usleep(30000); /* the nap */
    }
    return argc - 2;
}
