/* Gives a location its function, source line and inlined calls. */
#pragma once

#include "daemon/worker/callchain.h"
#include "proto/stream/decoder.h"

/* FRAME and its strings last only for the call, and its module is not set. */
typedef void frame_consumer(const struct stream_frame *frame, void *user);

/* Calls CONSUME at least once: for each inlined call, innermost first, then the real function. */
void namer_name(struct location location, frame_consumer *consume, void *user);
/* Appends "function", or with WITH_OFFSET "function+0x1c". */
void namer_append_symbol(struct location location, bool with_offset, struct buffer *out);
/* Its strings last for the run. */
struct stream_module namer_describe(struct module *module);
