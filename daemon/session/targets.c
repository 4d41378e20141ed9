#include "daemon/session/targets.h"

#include "daemon/access/access.h"
#include "daemon/link/privilege.h"
#include "daemon/link/proc.h"

#include <sys/pidfd.h>

static int no_such_process(uint32_t pid, struct error *error)
{
    return error_set(error, ERROR_NOT_FOUND,
                     "there is no process %u; give the id of a running process (not of a thread)",
                     pid);
}

static int hold(struct held_target *held, uint32_t pid, const struct peer *creator,
                struct error *error)
{
    pid_t ours = proc_translate(creator->pid_namespace, (pid_t)pid);
    if (ours < 0)
        return no_such_process(pid, error);
    *held = (struct held_target){ours, pidfd_open(ours, 0)};
    if (held->pidfd >= 0)
        return 0;
    return errno == EMFILE || errno == ENFILE
               ? error_from_errno(error, errno, "cannot hold process %u", pid)
               : no_such_process(pid, error);
}

int targets_hold(struct targets *result, const struct target_config *target,
                 const struct peer *creator, bool restricted, struct error *error)
{
    if (target->kind != TARGET_NONE && target->kind != TARGET_PIDS &&
        privilege_check_bpf(error) < 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "without BPF kperfd can watch only your own command or -p PID, not a "
                         "unit, a cgroup or the whole machine: %s",
                         error->message);
    CLEANUP(targets_done)
    struct targets targets = {.items = xcalloc(target->n_pids, sizeof(struct held_target))};
    for (; targets.count < target->n_pids; targets.count++)
        if (hold(&targets.items[targets.count], target->pids[targets.count], creator, error) < 0)
            return error_code(error);
    if (targets_check(&targets, target, creator, restricted, error) < 0)
        return error_code(error);
    *result = targets;
    targets = (struct targets){0};
    return 0;
}

int targets_check(const struct targets *targets, const struct target_config *target,
                  const struct peer *creator, bool restricted, struct error *error)
{
    for (size_t i = 0; i < targets->count; i++) {
        if (pidfd_has_exited(targets->items[i].pidfd))
            return no_such_process(target->pids[i], error);
        if (restricted &&
            access_check_process(creator, &targets->items[i], target->pids[i], error) < 0)
            return error_code(error);
    }
    return 0;
}

void targets_done(struct targets *targets)
{
    ARRAY_FOREACH (held, targets->items, targets->count)
        close(held->pidfd);
    free(targets->items);
    *targets = (struct targets){0};
}
