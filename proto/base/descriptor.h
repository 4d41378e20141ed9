/* Bytes with at most one descriptor, over a Unix socket. All return a size or a negative errno. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

/* FD may be -1, and stays the caller's. */
ssize_t descriptor_send_parts(int socket, struct iovec *parts, size_t n_parts, int fd, int flags);
/* Sets *FD, which the caller owns, or to -1 if none came. */
ssize_t descriptor_receive_parts(int socket, struct iovec *parts, size_t n_parts, int *fd,
                                 int flags);

static inline ssize_t descriptor_send(int socket, const void *data, size_t size, int fd, int flags)
{
    return descriptor_send_parts(socket, &(struct iovec){(void *)data, size}, 1, fd, flags);
}

static inline ssize_t descriptor_receive(int socket, void *data, size_t size, int *fd, int flags)
{
    return descriptor_receive_parts(socket, &(struct iovec){data, size}, 1, fd, flags);
}
