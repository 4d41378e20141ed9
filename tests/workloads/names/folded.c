/* Two functions with the same code, of which only the second runs. */
#include "../spin.h"

#define SPINNER(name)                    \
    PLANTED void name(long count)        \
    {                                    \
        for (long i = 0; i < count; i++) \
            __asm__ volatile("");        \
    }

SPINNER(idle)
SPINNER(really_hot)

int main(int argc, char **argv)
{
    if (argc > 1)
        idle(1);
    really_hot(200000000);
    return 0;
}
