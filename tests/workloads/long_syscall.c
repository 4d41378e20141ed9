/* Waits for a line, then spends seconds at a time inside one syscall. */
#include "spin.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>

PLANTED static void stay_in_kernel(int from, int to)
{
    while (sendfile(to, from, NULL, 0x7ffff000) > 0)
        ;
}

int main(void)
{
    int from = open("/dev/urandom", O_RDONLY);
    int to = open("/dev/null", O_WRONLY);
    puts("ready");
    fflush(stdout);
    getchar();
    stay_in_kernel(from, to);
    return 1;
}
