/* A view's output: a buffer that drains to a destination. The first failure is kept for the end. */
#pragma once

#include "client/cli/destination.h"
#include "proto/base/buffer.h"

struct sink {
    struct destination *destination; /* null to keep all the text */
    struct buffer text;
    struct error failure;
};

/* Writes the text if there is much. Until then an existing output is as it was, so a file that is
 * no recording destroys nothing. */
void sink_drain(struct sink *sink);
int sink_finish(struct sink *sink, struct error *error);
void sink_done(struct sink *sink);
#define AUTO_SINK CLEANUP(sink_done)

/* Opens PATH for a view of RECORDING, and refuses to be that very file. */
int sink_open_destination(struct destination *destination, const char *path, const char *recording,
                          struct error *error);
int sink_check_distinct(const struct destination *destination, const char *recording,
                        struct error *error);
