#include "daemon/server/access/peer.h"

#include "daemon/host/proc.h"
#include "proto/base/memory.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

static int read_groups(int fd, struct identity *user)
{
    socklen_t size = NGROUPS_MAX * sizeof(gid_t);
    AUTO_FREE gid_t *groups = xmalloc(size);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return -errno;
    user->n_groups = MIN(size / sizeof(gid_t), IDENTITY_GROUPS_MAX);
    memcpy(user->groups, groups, user->n_groups * sizeof(gid_t));
    return 0;
}

int peer_of_socket(int fd, struct peer *peer)
{
    struct ucred credentials;
    socklen_t size = sizeof(credentials);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
        return -errno;
    *peer = (struct peer){.user = {.uid = credentials.uid, .gid = credentials.gid},
                          .pid = credentials.pid};
    return read_groups(fd, &peer->user);
}

struct inquiry {
    pid_t pid;
    uint32_t pid_namespace;
    peer_callback *callback;
    void *user;
};

static void inquire(void *data)
{
    struct inquiry *inquiry = data;
    AUTO_CLOSE int proc = proc_open(inquiry->pid);
    inquiry->pid_namespace = proc_namespace(proc);
}

static void finish_inquiry(void *data, bool is_abandoned)
{
    AUTO_FREE struct inquiry *inquiry = data;
    if (!is_abandoned)
        inquiry->callback(inquiry->pid_namespace, inquiry->user);
}

struct errand *peer_find_namespace(struct errands *errands, const struct peer *peer,
                                   peer_callback *callback, void *user)
{
    static const struct errand_kind inquiring = {inquire, finish_inquiry};
    struct inquiry inquiry = {.pid = peer->pid, .callback = callback, .user = user};
    return errand_begin(errands, &inquiring, peer->user.uid, xcopy(&inquiry, sizeof(inquiry)));
}

struct peer peer_like_us(pid_t pid)
{
    return (struct peer){.user = {.uid = geteuid(), .gid = getegid()},
                         .pid = pid,
                         .pid_namespace = proc_own_namespace()};
}
