/* Who is at the other end of a connection, according to the kernel. */
#pragma once

#include "daemon/link/identity.h"

struct peer {
    struct identity user;
    pid_t pid; /* in our namespace; 0 if we cannot see it */
    uint32_t pid_namespace;
};

int peer_of_socket(int fd, struct peer *peer);
/* A process with our own ids and namespace: ourselves, or the parent of a private daemon. */
struct peer peer_like_us(pid_t pid);
