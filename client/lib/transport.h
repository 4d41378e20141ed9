/* The two ways to reach a daemon. Each returns a connected socket. */
#pragma once

#include "kperf/client.h"
#include "proto/base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* A wait for the daemon asks its waiter whether to go on at least this often. */
#define WAIT_SLICE_MS 100

struct waiter {
    kperf_wait_callback *callback; /* may be null */
    void *user;
};

static inline bool waiter_gives_up(const struct waiter *waiter)
{
    return waiter->callback && waiter->callback(waiter->user) != 0;
}

/* -ECANCELED if WAITER gave up. */
int transport_connect(const char *path, const struct waiter *waiter, struct error *error);
int transport_spawn(pid_t *daemon, struct error *error);
/* Waits for a private daemon whose connection has been closed, and kills it if WAITER gives up. */
void transport_reap(pid_t daemon, const struct waiter *waiter);
/* Whether a failure to connect to the default socket means that there is no service. */
bool transport_is_absent(const struct error *error);
