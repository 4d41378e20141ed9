/* The administrator's choices: who is trusted, and how much anyone else may use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* For each user who is not privileged. */
struct user_limits {
    uint64_t connections;
    uint64_t sessions;
    uint64_t timer_hz;     /* of all their running timers together */
    uint64_t buffer_bytes; /* of all their sessions that hold data */
};

struct policy {
    bool has_group;
    gid_t group; /* its members are privileged */
    struct user_limits limits;
};

/* The one in force. */
extern struct policy policy;
