/* The part of the Protocol Buffers encoding that a pprof profile needs. */
#pragma once

#include "proto/base/buffer.h"

enum protobuf_wire_type {
    PROTOBUF_VARINT = 0,
    PROTOBUF_BYTES = 2,
};

/* Without a field, as in a packed array. */
static inline void protobuf_append_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_append_char(out, (char)(value | 0x80));
    buffer_append_char(out, (char)value);
}

/* Zero is every field's default, and is left out. */
static inline void protobuf_put_uint(struct buffer *out, unsigned field, uint64_t value)
{
    if (value == 0)
        return;
    protobuf_append_varint(out, field << 3 | PROTOBUF_VARINT);
    protobuf_append_varint(out, value);
}

/* Writes CONTENTS as a string, a message or a packed array, and empties it for the next. */
static inline void protobuf_move(struct buffer *out, unsigned field, struct buffer *contents)
{
    protobuf_append_varint(out, field << 3 | PROTOBUF_BYTES);
    protobuf_append_varint(out, contents->length);
    buffer_append(out, contents->data, contents->length);
    buffer_clear(contents);
}
