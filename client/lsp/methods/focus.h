/* What a position is in: a recorded line, or a function; and the frames that are part of that. */
#pragma once

#include "client/lsp/methods/request.h"
#include "proto/query/calls.h"

struct focus {
    const struct digest *digest;
    const struct hot_function *function; /* may be null */
    const struct hot_line *line;         /* null if it is all of the function */
    bool is_cold;                        /* it is a line that the recording has nothing on */
};

/* The function whose heading the line at INDEX is; else that line, with the function that it is
 * in. SUBJECT has figures. */
struct focus focus_at(struct display *display, const struct subject *subject, uint32_t index);
bool focus_holds(const struct focus *focus, const struct stream_frame *frame);
/* CALLS starts zeroed. */
int focus_find_calls(const struct focus *focus, struct feed *feed, struct calls *calls,
                     struct error *error);
