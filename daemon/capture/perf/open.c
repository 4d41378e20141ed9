#include "daemon/capture/perf/open.h"

#include <sys/syscall.h>
#include <time.h>

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, struct error *error)
{
    struct perf_event_attr complete = *attr;
    complete.size = sizeof(complete);
    complete.use_clockid = 1;
    complete.clockid = CLOCK_MONOTONIC;
    int fd = (int)syscall(SYS_perf_event_open, &complete, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? error_from_errno(error, errno, "perf_event_open") : fd;
}
