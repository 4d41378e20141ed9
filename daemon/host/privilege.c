#include "daemon/host/privilege.h"

#include "daemon/host/identity.h"

#include <sys/stat.h>

#define INITIAL_USER_NAMESPACE 0xeffffffdU

int privilege_check_bpf(struct error *error)
{
    struct stat users;
    if (stat("/proc/self/ns/user", &users) == 0 && users.st_ino != INITIAL_USER_NAMESPACE)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "kperfd is in a user namespace, such as a rootless container's, where the "
                         "kernel refuses BPF even to root; run it on the host");
    if (identity_has_capability(CAP_SYS_ADMIN) ||
        (identity_has_capability(CAP_BPF) && identity_has_capability(CAP_PERFMON)))
        return 0;
    if (geteuid() == 0)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "kperfd runs as root but lacks the capabilities CAP_BPF and CAP_PERFMON, "
                         "as in a container; add them to the container, or run it on the host");
    return error_set(error, ERROR_PERMISSION_DENIED,
                     "kperfd has no privileges; start the system service (systemctl enable --now "
                     "kperfd.socket) or run as root");
}
