/* An `event` record in words, for the logs that people read. Whatever a target chose is escaped. */
#pragma once

#include "proto/query/stream/decoder.h"

/* Appends what its arguments and other keys say, without its name, thread or duration. */
void event_describe(const struct decoder *decoder, const struct stream_record *record,
                    struct buffer *out);
