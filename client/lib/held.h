/* A child that waits, before it executes its command, until it is released. */
#pragma once

#include "kperf/client.h"
#include "proto/base/error.h"

#include <sys/types.h>

/* It starts zeroed. */
struct held {
    pid_t pid; /* 0 if none is held */
    int gate;
    char *name;
};

/* See kperf_launch(). */
int held_start(struct held *held, char *const *command, kperf_prepare_callback *prepare, void *user,
               struct error *error);
/* Returns once it has executed the command. If it could not, it has been waited for. */
int held_release(struct held *held, struct error *error);
/* Ends a child that was never released. */
void held_done(struct held *held);
