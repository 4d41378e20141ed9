/* Usage: long_syscall [MILLISECONDS]
 * Waits for a line, then spends seconds at a time inside one syscall, until that time is up. */
#include "spin.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

PLANTED static void stay_in_kernel(int from, int to)
{
    while (sendfile(to, from, NULL, 0x7ffff000) > 0)
        ;
}

int main(int argc, char **argv)
{
    int from = open("/dev/urandom", O_RDONLY);
    int to = open("/dev/null", O_WRONLY);
    puts("ready");
    fflush(stdout);
    getchar();
    ualarm(argc > 1 ? strtol(argv[1], NULL, 10) * 1000 : 0, 0);
    stay_in_kernel(from, to);
    return 1;
}
