/* The signals of a live command. They stay blocked, so that Ctrl-C cannot cut short a file that is
 * being written, and every wait that could last for ever looks at them instead. */
#pragma once

#include "proto/base/error.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* From now until the process exits. */
int signals_watch(struct error *error);
bool signals_are_watched(void);
/* For a child that is about to exec: undoes signals_watch(). */
void signals_restore(void);
/* For a child that does not exec, and looks after its own signals. */
void signals_disown(void);

/* Readable when there is something for signals_read(). */
int signals_fd(void);
void signals_read(void);
/* Interrupts are meant for COMMAND, and do not end the session, until this is called with 0. */
void signals_pass_to(pid_t command);
bool signals_ask_to_stop(void);
/* Whether the terminal has been resized since the last call. */
bool signals_take_resize(void);

/* A wait for something that may be stuck. Set the first two members at most. */
struct patience {
    const char *what; /* follows "waiting for" */
    bool is_ordinary; /* as for a pager: it is pointed out only after an interrupt */
    uint64_t since;
    unsigned n_told; /* one more than the interrupts there had been at the latest message */
};

/* Call this often during the wait. It says what a long wait is for, and returns false soon after a
 * second interrupt. */
bool patience_lasts(struct patience *patience);
/* Until FD takes PIPE_BUF bytes without blocking. Returns false if the user gives up first. */
bool signals_wait_for_room(int fd);
/* Until there is a signal, or for a short while. */
void signals_pause(void);
