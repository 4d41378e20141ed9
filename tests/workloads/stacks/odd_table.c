/* A function that never runs has the unwind instructions that ESCAPE gives. */
#include "../spin.h"

#include <stdlib.h>

#ifndef ESCAPE
#define ESCAPE "0"
#endif

void never_called(void)
{
    __asm__ volatile(".cfi_escape " ESCAPE);
}

/* Nothing but a table leads out of a function that never returns and has so large a frame. */
PLANTED __attribute__((noreturn)) void leaf(void)
{
    volatile char bytes[4000] = {0};
    while (clock() < 200000)
        for (int i = 0; i < 400000; i++)
            bytes[i % 4000] = i;
    exit(bytes[0] & 0);
}

PLANTED void middle(int n)
{
    volatile char bytes[3000];
    bytes[0] = n;
    leaf();
}

int main(int argc, char **argv)
{
    middle(argc);
}
