#include "daemon/host/identity.h"

#include "proto/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

#define UNCHANGED (-1)

/* The C library's wrappers would change every thread. */
static int set_ids(const struct identity *user)
{
    bool failed = syscall(SYS_setgroups, user->n_groups, user->groups) < 0 ||
                  syscall(SYS_setresgid, UNCHANGED, user->gid, UNCHANGED) < 0 ||
                  syscall(SYS_setresuid, UNCHANGED, user->uid, UNCHANGED) < 0;
    return failed ? -errno : 0;
}

static int clear_effective(cap_t capabilities)
{
    cap_t reduced = cap_dup(capabilities);
    int result =
        cap_clear_flag(reduced, CAP_EFFECTIVE) < 0 || cap_set_proc(reduced) < 0 ? -EPERM : 0;
    cap_free(reduced);
    return result;
}

int identity_assume(const struct identity *user, struct saved_identity *saved)
{
    int n_groups = getgroups(IDENTITY_GROUPS_MAX, saved->own.groups);
    if (n_groups < 0 || !identity_has_capability(CAP_SETUID) ||
        !identity_has_capability(CAP_SETGID))
        return -EPERM;
    saved->own.uid = geteuid();
    saved->own.gid = getegid();
    saved->own.n_groups = n_groups;
    saved->capabilities = cap_get_proc();
    int result =
        saved->capabilities ? set_ids(user) ?: clear_effective(saved->capabilities) : -ENOMEM;
    if (result < 0)
        identity_restore(saved);
    return result;
}

void identity_restore(struct saved_identity *saved)
{
    if (!saved->capabilities)
        return;
    int number = errno;
    /* The capabilities are set twice, because a change of uid may change them. */
    if (cap_set_proc(saved->capabilities) < 0 || set_ids(&saved->own) < 0 ||
        cap_set_proc(saved->capabilities) < 0)
        abort();
    cap_free(TAKE(saved->capabilities));
    errno = number;
}

bool identity_has_capability(cap_value_t capability)
{
    cap_flag_value_t value = CAP_CLEAR;
    cap_t capabilities = cap_get_proc();
    cap_get_flag(capabilities, capability, CAP_EFFECTIVE, &value);
    cap_free(capabilities);
    return value == CAP_SET;
}

int identity_drop_capabilities(void)
{
    cap_t none = cap_init();
    int result = cap_set_proc(none) < 0 ? -errno : 0;
    cap_free(none);
    return result;
}

/* Reading this link takes exactly ptrace's check, and touches no file of the process. */
bool identity_passes_ptrace_check(int proc)
{
    char target[64];
    return readlinkat(proc, "ns/user", target, sizeof(target)) >= 0;
}

static bool passes_ptrace_check_as(const struct identity *user, int proc)
{
    AUTO_IDENTITY struct saved_identity saved = {0};
    return identity_assume(user, &saved) == 0 && identity_passes_ptrace_check(proc);
}

int identity_may_read_process(const struct identity *user, int proc)
{
    if (proc >= 0 && passes_ptrace_check_as(user, proc))
        return 0;
    return proc < 0 || faccessat(proc, "stat", F_OK, AT_EACCESS) < 0 ? -ESRCH : -EACCES;
}
