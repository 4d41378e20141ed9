#include "daemon/host/sandbox.h"

#include "daemon/host/identity.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#define WORKER_ACCOUNT "kperf-worker"
#define NOBODY 65534

/* Anything else fails with EPERM: open, connect, ptrace, kill, exec and bpf among the rest. */
static const char *const allowed_syscalls[] = {
    "brk",           "clock_gettime",  "clock_nanosleep", "close",
    "epoll_create1", "epoll_ctl",      "epoll_wait",      "epoll_pwait",
    "exit",          "exit_group",     "fstat",           "futex",
    "getpid",        "getrandom",      "gettid",          "lseek",
    "madvise",       "mmap",           "mprotect",        "mremap",
    "munmap",        "poll",           "ppoll",           "pread64",
    "read",          "recvmsg",        "restart_syscall", "rseq",
    "rt_sigaction",  "rt_sigprocmask", "rt_sigreturn",    "sched_getaffinity",
    "sched_yield",   "sendmsg",        "sendto",          "set_robust_list",
    "sigaltstack",   "timer_create",   "timer_delete",    "timer_settime",
    "write",         "sysinfo", /* without which qsort() takes a slower way */
};

/* For a helper that keeps files. */
static const char *const file_syscalls[] = {
    "flock",      "ftruncate", "getdents64", "geteuid",   "memfd_create", "mkdir",    "mkdirat",
    "newfstatat", "openat",    "renameat",   "renameat2", "sendfile",     "unlinkat",
};

/* Not F_SETOWN, with which it could signal other workers. */
static const int allowed_fcntls[] = {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL};

#ifdef __SANITIZE_ADDRESS__
/* The leak checker needs ptrace and /proc, which the sandbox denies. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void)
{
    return 1;
}
#endif

static int change_user(struct error *error)
{
    const struct passwd *account = getpwnam(WORKER_ACCOUNT);
    uid_t uid = account ? account->pw_uid : NOBODY;
    gid_t gid = account ? account->pw_gid : NOBODY;
    if (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0)
        return error_from_errno(error, errno, "the worker cannot become user %u", uid);
    return 0;
}

static int allow(scmp_filter_ctx filter, const char *const *names, size_t n_names)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < n_names; i++)
        result =
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(names[i]), 0);
    return result;
}

static int add_rules(scmp_filter_ctx filter, bool with_files)
{
    int result = allow(filter, allowed_syscalls, ARRAY_LENGTH(allowed_syscalls))
                     ?: allow(filter, file_syscalls, with_files ? ARRAY_LENGTH(file_syscalls) : 0);
    for (size_t i = 0; result == 0 && i < ARRAY_LENGTH(allowed_fcntls); i++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
                                  SCMP_A1(SCMP_CMP_EQ, allowed_fcntls[i]));
    if (result < 0)
        return result;
    /* Threads only. A filter cannot see clone3's flags, so the C library is sent back to clone. */
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0)
               ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                                   SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD))
               /* The C library's fstat(), which the other libraries call. */
               ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(newfstatat), 1,
                                   SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH));
}

static int confine(bool with_files, struct error *error)
{
    int result = identity_drop_capabilities();
    if (result != 0)
        return error_from_errno(error, result, "a helper cannot drop its capabilities");
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        return error_from_errno(error, errno, "cannot make a helper undumpable");
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    result = filter ? add_rules(filter, with_files) ?: seccomp_load(filter) : -ENOMEM;
    seccomp_release(filter);
    return result < 0 ? error_from_errno(error, result, "cannot install a helper's seccomp filter")
                      : 0;
}

int sandbox_enter(struct error *error)
{
    if (identity_has_capability(CAP_SETUID) && change_user(error) < 0)
        return error_code(error);
    return confine(false, error);
}

int sandbox_enter_with_files(struct error *error)
{
    return confine(true, error);
}
