/* A record as text for a person: one line, and then its stacks. Keys that it does not know are
 * shown too, so nothing in a recording is hidden. */
#pragma once

#include "proto/query/stream/decoder.h"

/* Appends RECORD, the latest that DECODER gave, without a last newline. */
void listing_append(const struct decoder *decoder, const struct stream_record *record,
                    struct buffer *out);
