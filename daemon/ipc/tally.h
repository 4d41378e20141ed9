/* The members of a `summary`, for the stream and for `session.get`. */
#pragma once

#include "daemon/ipc/messages.h"
#include "proto/base/buffer.h"

void tally_put(struct buffer *out, const struct tally *tally);
/* The line that ends a stream at TIME. */
void tally_put_summary(struct buffer *out, const struct tally *tally, uint64_t time);
