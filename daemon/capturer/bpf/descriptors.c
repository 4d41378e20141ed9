#include "daemon/capturer/bpf/descriptors.h"

#include "daemon/capturer/bpf/feature.h"
#include "daemon/ipc/descriptor.h"
#include "proto/config/events/syscalls.h"

/* Each name is between spaces. */
static const char *const names_by_use[] = {
    [DESCRIPTOR_FIRST] =
        " _llseek accept accept4 copy_file_range fadvise64 fadvise64_64 fallocate fchdir fchmod"
        " fchown fchown32 fcntl fcntl64 fdatasync fgetxattr flistxattr flock fremovexattr fsetxattr"
        " fstat fstat64 fstatfs fstatfs64 fsync ftruncate ftruncate64 getdents getdents64"
        " getpeername getsockname getsockopt ioctl lseek pread64 preadv preadv2 pwrite64 pwritev"
        " pwritev2 read readahead readv recvfrom recvmmsg recvmmsg_time64 recvmsg sendfile"
        " sendfile64 sendmmsg sendmsg sendto setsockopt shutdown splice sync_file_range syncfs tee"
        " vmsplice write writev ",
    [DESCRIPTOR_CLOSED] = " close ",
    [DESCRIPTOR_CONNECTED] = " bind connect listen ",
    [DESCRIPTOR_POLLED] = " poll ppoll ppoll_time64 ",
};

static enum descriptor_use use_of(const char *name)
{
    AUTO_FREE char *word = xasprintf(" %s ", name ?: "");
    for (size_t use = DESCRIPTOR_FIRST; use < ARRAY_LENGTH(names_by_use); use++)
        if (strstr(names_by_use[use], word))
            return use;
    return DESCRIPTOR_UNUSED;
}

void descriptors_arm(struct capturer *capturer)
{
    for (int is_32bit = 0; is_32bit <= 1; is_32bit++)
        for (uint32_t number = 0; number < DESCRIPTOR_SYSCALLS_MAX; number++)
            capturer->kernel_side->bss->descriptor_uses[is_32bit][number] =
                use_of(syscall_name(number, is_32bit));
}
