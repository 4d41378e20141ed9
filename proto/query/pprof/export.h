/* A whole recording as one pprof profile. */
#pragma once

#include "proto/query/input.h"

/* INPUT has been read to its end. */
int pprof_write(const struct input *input, struct buffer *out, struct error *error);
