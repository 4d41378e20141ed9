#include "daemon/rpc/peer.h"

#include "daemon/link/proc.h"
#include "proto/util/memory.h"

#include <errno.h>
#include <sys/socket.h>

int peer_of_socket(int fd, struct peer *peer)
{
    struct ucred credentials;
    socklen_t size = sizeof(credentials);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return -errno;
    AUTO_CLOSE int proc = proc_open(credentials.pid);
    *peer = (struct peer){credentials.uid, credentials.gid, credentials.pid, proc_namespace(proc)};
    return 0;
}

struct peer peer_of_parent(void)
{
    return (struct peer){geteuid(), getegid(), getppid(), proc_own_namespace()};
}
