/* A compiler may describe only a few places in its code: calls, and checks that can fail. The next
 * of those in memory may belong to another inlined function, so this follows the code to one. */
#pragma once

#include "daemon/code/module/remote.h"

struct landmarks {
    struct remote *remote;
    uint64_t start; /* of the code */
    uint64_t end;
    /* What stands for the place that an instruction leads to, if it is described; else 0. */
    uint32_t (*at)(const void *user, uint64_t address);
    const void *user;
    bool are_exits; /* some leave the code for good, and stand for the branches to them */
};

/* For the instruction at ADDRESS: the first on the way around its loop if it is in a small one, and
 * else the first that it can get to. 0 for none. */
uint32_t landmark_find(const struct landmarks *landmarks, uint64_t address);
