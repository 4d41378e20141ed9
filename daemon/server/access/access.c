#include "daemon/server/access/access.h"

#include <errno.h>

#include "daemon/host/proc.h"

#define HOW_TO_GET_MORE "run as root, or ask to be added to group kperf"

static bool is_member(const struct identity *user, gid_t group)
{
    ARRAY_FOREACH (each, user->groups, user->n_groups)
        if (*each == group)
            return true;
    return user->gid == group;
}

bool access_is_privileged(const struct policy *policy, const struct peer *peer)
{
    return peer->user.uid == 0 || peer->user.uid == geteuid() ||
           (policy->has_group && is_member(&peer->user, policy->group));
}

int access_check_peer(const struct policy *policy, const struct peer *peer,
                      enum backend_kind backend, struct error *error)
{
    /* Only the BPF backend applies the rule in the kernel, and checking takes the user's ids. */
    if (access_is_privileged(policy, peer) ||
        (backend == BACKEND_BPF && identity_has_capability(CAP_SETUID) &&
         identity_has_capability(CAP_SETGID)))
        return 0;
    return error_set(error, ERROR_PERMISSION_DENIED,
                     "this daemon lacks the privileges to serve anyone but user %u; use the "
                     "system service, or --embedded",
                     geteuid());
}

int access_check_session(const struct policy *policy, const struct peer *peer,
                         const struct identity *creator, bool restricted, const char *id,
                         struct error *error)
{
    if (access_is_privileged(policy, peer) ||
        (restricted && creator->uid == peer->user.uid && creator->gid == peer->user.gid))
        return 0;
    return error_set(error, ERROR_PERMISSION_DENIED,
                     "session %s belongs to another user; " HOW_TO_GET_MORE, id);
}

int access_check_config(const struct config *config, struct error *error)
{
    if (config->target.kind == TARGET_ALL)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "you may watch only your own processes, not the whole machine; name a "
                         "command or -p PID, " HOW_TO_GET_MORE);
    return 0;
}

int access_check_process(const struct peer *creator, pid_t ours, int pidfd, uint32_t pid,
                         struct error *error)
{
    AUTO_CLOSE int proc = proc_open_pidfd(pidfd);
    /* The kernel lets any process read itself, whatever its ids. */
    int result = ours == getpid() ? -EACCES : identity_may_read_process(&creator->user, proc);
    if (result == -ESRCH)
        return error_set(error, ERROR_NOT_FOUND, "process %u has exited", pid);
    if (result < 0)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "process %u is another user's, has extra privileges or is not "
                         "dumpable; " HOW_TO_GET_MORE,
                         pid);
    return 0;
}
