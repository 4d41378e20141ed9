/* Writes records in resolved form, with each reference replaced by what it refers to. */
#pragma once

#include "proto/query/stream/decoder.h"

/* Appends RECORD, the latest that DECODER gave, without a newline. It stops short if that spends
 * the decoder's allowance. */
void resolve_record(const struct decoder *decoder, const struct stream_record *record,
                    struct buffer *out);

/* The members that a definition and the resolved form have in common. */
void resolve_put_thread(struct buffer *out, const struct stream_thread *thread);
void resolve_put_function(struct buffer *out, const struct stream_frame *frame);
void resolve_put_frame_source(struct buffer *out, const struct stream_frame *frame);
void resolve_put_stack_state(struct buffer *out, const struct stream_stack *stack);

/* One element of a resolved stack's "frames". */
void resolve_put_frame(struct buffer *out, const struct stream_frame *frame);

/* ALLOWANCE may be null. */
void resolve_put_stack(struct buffer *out, const struct stream_stack *stack,
                       struct allowance *allowance);
