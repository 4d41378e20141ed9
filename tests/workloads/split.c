/* Usage: split ROUNDS. Each round spends 30 ms in heavy() and 10 ms in light(). */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>

PLANTED static void heavy(void)
{
    spin_ms(30);
}

PLANTED static void light(void)
{
    spin_ms(10);
}

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 25; rounds > 0; rounds--) {
        heavy();
        light();
    }
    printf("%llu\n", (unsigned long long)thread_cpu_ns());
    return 0;
}
