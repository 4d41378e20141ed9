#include "daemon/capturer/perf/open.h"

#include "daemon/capturer/perf/cores.h"
#include "proto/config/perf/refusal.h"

#include <sys/syscall.h>
#include <time.h>

int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, struct error *error)
{
    struct perf_event_attr by_core[CORE_KINDS_MAX] = {*attr};
    if (cpu >= 0)
        cores_spread(PMU_FOLDER, attr, cpu, by_core);
    struct perf_event_attr complete = by_core[0];
    complete.size = sizeof(complete);
    complete.use_clockid = 1;
    complete.clockid = CLOCK_MONOTONIC;
    /* With E2BIG the kernel overwrites the size. */
    struct perf_event_attr passed = complete;
    int fd = (int)TEMP_FAILURE_RETRY(
        syscall(SYS_perf_event_open, &passed, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC));
    if (fd >= 0)
        return fd;

    struct perf_refusal refusal = {
        .attr = &complete, .pid = pid, .cpu = cpu, .number = errno, .wanted_size = passed.size};
    struct perf_machine machine;
    perf_machine_read(&machine);
    int result = perf_refusal_explain(&refusal, &machine, error);
    errno = refusal.number;
    return result;
}
