/* The administrator's choices: who is trusted, and how much anyone else may use. */
#pragma once

#include "proto/base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define CONNECTIONS_MAX 256
#define SESSIONS_MAX 64
/* A session is not started with less memory than this to grow into. */
#define SESSION_MEMORY_MIN (32 * MIB)

/* For each user who is not privileged. */
struct user_limits {
    uint64_t connections;
    uint64_t sessions;
    uint64_t timer_hz;     /* of all their running timers together */
    uint64_t buffer_bytes; /* of all their sessions that hold data */
    uint64_t memory_bytes; /* of all their sessions' helpers */
};

struct policy {
    bool has_group;
    gid_t group; /* its members are privileged */
    struct user_limits limits;
    uint64_t session_memory_bytes; /* for each session, whoever made it */
};
