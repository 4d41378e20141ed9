/* Numbers and text in what has been copied from a process. Nothing is read past its end. */
#pragma once

#include "proto/base/buffer.h"

#include <stdbool.h>

/* In characters, of a function's name or a file's. */
#define RUNTIME_NAME_MAX 4096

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
uint64_t bytes_take_varying(struct bytes *text);

/* Appends TEXT as UTF-8. By WIDTH it is Latin-1, UTF-16 or UTF-32. False if it can be no name. */
bool characters_append(struct bytes text, size_t width, struct buffer *out);
