/* A function that never runs has the unwind instructions that ESCAPE gives. */
#include <stdlib.h>
#include <time.h>

void never_called(void)
{
    __asm__ volatile(".cfi_escape " ESCAPE);
}

/* Nothing but a table leads out of a function that never returns and has so large a frame. */
__attribute__((noipa, noreturn)) void leaf(void)
{
    volatile char bytes[4000];
    while (clock() < 200000)
        for (int i = 0; i < 400000; i++)
            bytes[i % 4000] = i;
    exit(bytes[0] & 0);
}

__attribute__((noipa)) void middle(int n)
{
    volatile char bytes[3000];
    bytes[0] = n;
    leaf();
}

int main(int argc, char **argv)
{
    middle(argc);
}
