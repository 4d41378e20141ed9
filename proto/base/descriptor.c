#include "proto/base/descriptor.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

ssize_t descriptor_send_parts(int socket, struct iovec *parts, size_t n_parts, int fd, int flags)
{
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = n_parts};
    union descriptor_space space = {.bytes = {0}};
    if (fd >= 0) {
        header.msg_control = &space;
        header.msg_controllen = sizeof(space);
        space.header.cmsg_len = CMSG_LEN(sizeof(fd));
        space.header.cmsg_level = SOL_SOCKET;
        space.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&space.header), &fd, sizeof(fd));
    }
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &header, flags | MSG_NOSIGNAL));
    return sent < 0 ? -errno : sent;
}

ssize_t descriptor_receive_parts(int socket, struct iovec *parts, size_t n_parts, int *fd,
                                 int flags)
{
    union descriptor_space space = {.bytes = {0}};
    /* With room for exactly one descriptor, the kernel closes any others. */
    struct msghdr header = {.msg_iov = parts,
                            .msg_iovlen = n_parts,
                            .msg_control = &space,
                            .msg_controllen = CMSG_LEN(sizeof(*fd))};
    *fd = -1;
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));
    if (received < 0)
        return -errno;
    if (header.msg_controllen >= CMSG_LEN(sizeof(*fd)) && space.header.cmsg_type == SCM_RIGHTS)
        memcpy(fd, CMSG_DATA(&space.header), sizeof(*fd));
    return received;
}
