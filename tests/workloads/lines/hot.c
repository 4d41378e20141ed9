/* Usage: hot ROUNDS. Three quarters of the time are on one line, which two others lead to. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* clang-format off */
__attribute__((noipa)) static unsigned long heavy(unsigned long count, unsigned long sum)
{
    while (count--) sum = sum * sum + count; /* the hot line */
    return sum;
}

__attribute__((noipa)) static unsigned long light(unsigned long count, unsigned long sum)
{
    while (count--) sum = sum * sum + count; /* the warm line */
    return sum;
}
/* clang-format on */

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        heavy(20000000, round); /* the first call */
        light(10000000, round);
        heavy(10000000, round);
        usleep(30000); /* the nap */
    }
    return argc - 2;
}
