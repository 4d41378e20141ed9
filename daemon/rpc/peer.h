/* Who is at the other end of a connection, according to the kernel. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct peer {
    uid_t uid;
    gid_t gid;
    pid_t pid; /* in our namespace; 0 if we cannot see it */
    uint32_t pid_namespace;
};

int peer_of_socket(int fd, struct peer *peer);
/* The process that started this one with --stdio. */
struct peer peer_of_parent(void);
