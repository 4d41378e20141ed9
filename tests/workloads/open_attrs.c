/* Passes each 128 bytes of standard input to perf_event_open(), for strace to decode. */
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    char attr[128];
    while (fread(attr, sizeof(attr), 1, stdin) == 1)
        syscall(SYS_perf_event_open, attr, 0, -1, -1, 0);
    return 0;
}
