/* Usage: hot_loop COUNT. For each input line, calls hot() that often and prints the CPU time that
 * it took, in nanoseconds, and whether the function's first byte is a breakpoint. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>

static volatile long sink;

PLANTED long hot(long number)
{
    /* So that it begins with a push, an instruction of one byte. */
    __asm__ volatile("" : : : "ebx");
    return number + sink;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    setlinebuf(stdout);
    puts("ready");
    for (char line[16]; fgets(line, sizeof(line), stdin);) {
        uint64_t start = thread_cpu_ns();
        for (long i = 0; i < count; i++)
            sink = hot(i);
        printf("%llu %s\n", (unsigned long long)(thread_cpu_ns() - start),
               *(volatile unsigned char *)hot == 0xcc ? "probed" : "untouched");
    }
    return 0;
}
