#include "daemon/host/budget.h"

#include "daemon/host/proc.h"
#include "proto/base/duration.h"

#include <fcntl.h>
#include <sys/param.h>

#define RESERVE_DIVISOR 4
#define SHARE_DIVISOR 8
#define MEASURE_FRESH_FOR MILLISECOND

/* Process-wide: the limit is on all that the process has, whichever part asked for it. */
static int status = -1;
static _Atomic uint64_t granted = UINT64_MAX;
static __thread uint64_t used;
static __thread uint64_t measured_at;

void budget_init(uint64_t bytes)
{
    status = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    budget_set(bytes);
}

void budget_set(uint64_t bytes)
{
    granted = bytes;
}

bool budget_has_room(size_t bytes)
{
    if (status >= 0 && clock_now() - measured_at > MEASURE_FRESH_FOR) {
        used = proc_read_memory(status);
        measured_at = clock_now();
    }
    uint64_t limit = granted;
    return used + bytes <= limit - limit / RESERVE_DIVISOR;
}

size_t budget_share(size_t usual)
{
    uint64_t share = granted / SHARE_DIVISOR;
    return MIN(usual, share);
}
