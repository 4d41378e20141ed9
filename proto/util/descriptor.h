/* Bytes with at most one descriptor, over a Unix socket. Both return a size or a negative errno. */
#pragma once

#include <sys/types.h>

/* FD may be -1, and stays the caller's. */
ssize_t descriptor_send(int socket, const void *data, size_t size, int fd, int flags);
/* Sets *FD, which the caller owns, or to -1 if none came. */
ssize_t descriptor_receive(int socket, void *data, size_t size, int *fd, int flags);
