/* Usage: library_user [stubs]. Calls library.c; with an argument, only its empty functions. */
#include "../spin.h"

void empty(void);
void other_empty(void);
void sizeless(void);
void work(void);
void versioned(void);

/* A function whose address is also taken is called through .plt.got. */
void (*volatile taken)(void);

PLANTED static void call_empty(void)
{
    for (int i = 0; i < 50000; i++)
        empty();
}

PLANTED static void call_other_empty(void)
{
    for (int i = 0; i < 50000; i++)
        other_empty();
}

PLANTED __attribute__((cold)) static void rare(void)
{
}

/* The compiler moves what follows a cold call to with_cold_part.cold. */
PLANTED static int with_cold_part(int count)
{
    if (count > 0) {
        rare();
        spin_ms(30);
    }
    return count;
}

int main(int argc, char **argv)
{
    taken = other_empty;
    if (argc > 1) {
        for (uint64_t end = thread_cpu_ns() + 150000000U; thread_cpu_ns() < end;) {
            call_empty();
            call_other_empty();
        }
        return 0;
    }
    work();
    sizeless();
    versioned();
    return with_cold_part(argc) - 1;
}
