/* The signals of a live command. They stay blocked, so that Ctrl-C cannot cut short a file that is
 * being written, and every wait that could last for ever looks at them instead. */
#pragma once

#include "proto/util/error.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* From now until the process exits. */
int signals_watch(struct error *error);
bool signals_are_watched(void);
/* For a child that is about to exec: undoes signals_watch(). */
void signals_restore(void);

/* Readable when there is something for signals_read(). */
int signals_fd(void);
void signals_read(void);
/* Interrupts are meant for COMMAND, and do not end the session, until this is called with 0. */
void signals_pass_to(pid_t command);
bool signals_ask_to_stop(void);
/* Whether the terminal has been resized since the last call. */
bool signals_take_resize(void);

/* A wait for something that may be stuck. Set WHAT, and leave the rest zeroed. */
struct patience {
    const char *what; /* follows "waiting for" */
    uint64_t since;
    unsigned n_told; /* one more than the interrupts there had been at the latest message */
};

/* Call this often during the wait. It says what a long wait is for, and returns false soon after a
 * second interrupt. */
bool patience_lasts(struct patience *patience);
/* Waits until FD has one of EVENTS, or for a short while. Returns whether it has. */
bool signals_poll(int fd, short events);
