/* Numbers in what a file or a process has supplied. Nothing is read past its end. */
#pragma once

#include "proto/base/buffer.h"

#include <string.h>

static inline struct bytes bytes_of(const struct buffer *buffer)
{
    return (struct bytes){(const uint8_t *)buffer->data, buffer->length};
}

static inline struct bytes bytes_from(struct bytes whole, size_t offset)
{
    return offset < whole.size ? (struct bytes){whole.data + offset, whole.size - offset}
                               : (struct bytes){0};
}

/* An unsigned number of SIZE bytes; 0 if it is not all there. */
static inline uint64_t bytes_number(struct bytes whole, size_t offset, size_t size)
{
    uint64_t value = 0;
    if (bytes_from(whole, offset).size >= size)
        memcpy(&value, whole.data + offset, size);
    return value;
}

/* Takes a number off the front of TEXT: seven bits to a byte, least first. */
static inline uint64_t bytes_take_varying(struct bytes *text)
{
    uint64_t value = 0;
    for (unsigned shift = 0; text->size > 0; shift += 7) {
        uint8_t byte = text->data[0];
        *text = bytes_from(*text, 1);
        value |= shift < 64 ? (uint64_t)(byte & 0x7f) << shift : 0;
        if (!(byte & 0x80))
            break;
    }
    return value;
}
