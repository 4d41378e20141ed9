/* A clean stop: every session is stopped, and its subscribers get the end of its stream. */
#pragma once

#include "proto/base/duration.h"

/* A reader that takes longer than this loses the rest. */
#define SHUTDOWN_DEADLINE (10 * SECOND)

/* Breaks the loop once everything has been sent, or at once if called again. */
void shutdown_begin(void);
void shutdown_done(void);
