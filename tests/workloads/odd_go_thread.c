/* Looks like a thread of a Go runtime that keeps the running goroutine at an unknown place. */
#include "spin.h"

struct g {
    char *low, *high;
    void *unused[4];
    struct m *m;
};

struct m {
    struct g *g0;
    void *unused[40];
    struct g *current;
};

/* The only thread-local variable, so it lies just below the thread pointer, as Go's does. */
static __thread struct g *volatile running;

int main(void)
{
    static struct m m;
    static struct g g0 = {.m = &m};
    static struct g goroutine = {.m = &m};
    char *here = __builtin_frame_address(0);
    goroutine.low = here - 65536;
    goroutine.high = here + 64;
    m = (struct m){.g0 = &g0, .current = &goroutine};
    running = &goroutine;
    spin_ms(50);
    return 0;
}
