#include "proto/config/events/syscalls.h"

#include "build_config.h"
#include "proto/base/text.h"

#include <pthread.h>
#include <seccomp.h>

/* Process-wide: a constant table, made on first use. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static const char *names[2][SYSCALL_NAMED_MAX + 1];

static void fill_names(void)
{
    uint32_t compatible = seccomp_arch_resolve_name(KPERF_ARCH_32BIT);
    for (int number = 0; number <= SYSCALL_NAMED_MAX; number++) {
        names[false][number] = seccomp_syscall_resolve_num_arch(seccomp_arch_native(), number);
        names[true][number] = seccomp_syscall_resolve_num_arch(compatible, number);
    }
}

static const char *const *names_of(bool is_32bit)
{
    pthread_once(&once, fill_names);
    return names[is_32bit];
}

const char *syscall_name(uint32_t number, bool is_32bit)
{
    return number <= SYSCALL_NAMED_MAX ? names_of(is_32bit)[number] : NULL;
}

int syscall_number(const char *name, bool is_32bit)
{
    return text_find(name, names_of(is_32bit), SYSCALL_NAMED_MAX + 1);
}

unsigned syscall_path_arguments(const char *name)
{
    static const struct {
        unsigned arguments;
        const char *names; /* each between spaces */
    } groups[] = {
        {0x1, " access acct chdir chmod chown chown32 chroot creat execve getxattr lchown lchown32"
              " lgetxattr listxattr llistxattr lremovexattr lsetxattr lstat lstat64 mkdir mknod"
              " open readlink removexattr rmdir setxattr stat stat64 statfs statfs64 swapoff swapon"
              " truncate truncate64 umount umount2 unlink utime utimes "},
        {0x2, " execveat faccessat faccessat2 fchmodat fchmodat2 fchownat fspick fstatat64"
              " futimesat inotify_add_watch mkdirat mknodat mount mount_setattr name_to_handle_at"
              " newfstatat open_tree openat openat2 readlinkat statx symlink unlinkat utimensat"
              " utimensat_time64 "},
        {0x3, " link pivot_root rename "},
        {0x4, " symlinkat "},
        {0xa, " linkat move_mount renameat renameat2 "},
    };
    AUTO_FREE char *word = xasprintf(" %s ", name);
    ARRAY_FOREACH (group, groups, ARRAY_LENGTH(groups))
        if (strstr(group->names, word))
            return group->arguments;
    return 0;
}
