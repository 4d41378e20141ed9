/* Messages for the person at the terminal. They go to standard error, and stay text. */
#pragma once

#include "proto/base/error.h"
#include "proto/query/recording/quality.h"

#include <stdbool.h>

/* Whether STREAM is a terminal and NO_COLOR is not set. */
bool terminal_has_colour(FILE *stream);
/* One line, after "kperfctl: ". */
void terminal_say(const char *format, ...) PRINTF_LIKE(1);
void terminal_error(const struct error *error);
void terminal_quality(const struct quality *quality);
/* NOTE is such a record. */
void terminal_note(struct span note);
/* A line that the next message overwrites. It is shown only on a terminal. */
void terminal_progress(const char *format, ...) PRINTF_LIKE(1);
void terminal_clear_progress(void);
