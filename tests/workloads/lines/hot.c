/* Usage: hot ROUNDS. Three quarters of the time are on one line, which two others lead to. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned long sink;

/* clang-format off */
__attribute__((noipa)) static void heavy(unsigned long count)
{
    while (count--) sink += count * count; /* the hot line */
}

__attribute__((noipa)) static void light(unsigned long count)
{
    while (count--) sink += count * count; /* the warm line */
}
/* clang-format on */

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        heavy(20000000); /* the first call */
        light(10000000);
        heavy(10000000);
        usleep(30000); /* the nap */
    }
    return argc - 2;
}
