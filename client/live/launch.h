/* Starts the user's command, held until the session is armed. The daemon never runs a command. */
#pragma once

#include "client/lib/held.h"

#include <stdbool.h>
#include <sys/types.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* Set the first two members, and leave the rest zeroed. */
struct launch {
    bool diverts_output; /* its standard output is our standard error */
    char **environment;  /* null, or what is added to ours: NAME=VALUE each, and then null */

    pid_t pid; /* 0 if there is no child, or no more */
    struct held held;
    int status; /* as a shell gives it, once the child has exited or failed to run */
};

/* The command inherits what kperfctl did, and gets the interrupts. */
int launch_hold(struct launch *launch, char *const *command, struct error *error);
/* Lets it exec, and returns once it has. */
int launch_release(struct launch *launch, struct error *error);
/* Returns whether the child has exited. */
bool launch_poll(struct launch *launch);
/* Waits for it to exit, after SIGTERM if it MUST_END, and returns its status, which is 0 if that
 * ended it. If the session IS_CUT_SHORT, a long wait is to be expected. */
int launch_wait(struct launch *launch, bool must_end, bool is_cut_short, struct error *error);
/* Ends a child that was never released. One that was is left running. */
void launch_done(struct launch *launch);
