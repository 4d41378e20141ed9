#include "daemon/capture/membership.h"

#include "daemon/capture/capturer.h"
#include "daemon/link/proc.h"

bool membership_may_read(pid_t pid)
{
    if (!capturer.setup.restricted)
        return true;
    AUTO_CLOSE int proc = proc_open(pid);
    return identity_may_read_process(&capturer.setup.creator, proc) != -EACCES;
}

bool membership_passes_on(pid_t parent, uint64_t time)
{
    return true;
}
