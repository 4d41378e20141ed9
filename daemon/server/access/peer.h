/* Who is at the other end of a connection, according to the kernel. */
#pragma once

#include "daemon/host/identity.h"
#include "daemon/server/loop/errand.h"

struct peer {
    struct identity user;
    pid_t pid; /* in our namespace; 0 if we cannot see it */
    uint32_t pid_namespace;
};

/* Leaves the namespace 0. */
int peer_of_socket(int fd, struct peer *peer);
/* Looks up the namespace, which waits for a process that is in the middle of an exec. */
typedef void peer_callback(uint32_t pid_namespace, void *user);
struct errand *peer_find_namespace(struct errands *errands, const struct peer *peer,
                                   peer_callback *callback, void *user);
/* A process with our own ids and namespace: ourselves, or the parent of a private daemon. */
struct peer peer_like_us(pid_t pid);
