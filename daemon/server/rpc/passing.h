/* Descriptors that clients pass. Closing one can block for as long as its sender likes, as with a
 * socket that lingers or a file on FUSE, and so can closing a socket that still carries one. So the
 * loop neither receives nor closes them itself. */
#pragma once

#include "daemon/server/loop/errand.h"
#include "proto/base/json/span.h"

#define PASSING_READ_BYTES (64 * KIB)

/* Reads what FD has into BYTES, of PASSING_READ_BYTES. Returns the size or a negative errno, which
 * is -EWOULDPASS if descriptors come with the bytes: those are left for passing_receive(). */
#define EWOULDPASS EBADFD
ssize_t passing_read(int fd, char *bytes);

/* BYTES is empty at the end of input. PASSED, which the callback owns, is a SOCK_SEQPACKET socket,
 * or -1 in place of anything else. */
typedef void passing_callback(struct span bytes, int passed, void *user);
struct errand *passing_receive(struct errands *errands, int socket, uid_t uid,
                               passing_callback *callback, void *user);

/* Closes SOCKET, which user UID sent or can send to. It may be -1. */
void passing_close(struct errands *errands, int socket, uid_t uid);
/* The same for a connection, whose peer sees the end at once. */
void passing_hang_up(struct errands *errands, int socket, uid_t uid);
