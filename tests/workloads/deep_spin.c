/* Usage: deep_spin DEPTH. Recurses that deep and spins until it is killed. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>

PLANTED static void descend(long depth)
{
    if (depth > 0) {
        descend(depth - 1);
        return;
    }
    puts("ready");
    fflush(stdout);
    spin_ms(600000);
}

int main(int argc, char **argv)
{
    descend(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    return 0;
}
