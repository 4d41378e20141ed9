#include "proto/base/buffer.h"

#include <stdarg.h>

void buffer_done(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

static inline void append_digits(struct buffer *buffer, uint64_t value, unsigned base)
{
    size_t length = 1;
    for (uint64_t rest = value; rest >= base; rest /= base)
        length++;
    char *first = buffer_reserve(buffer, length);
    buffer->length += length;
    for (; length > 0; value /= base)
        first[--length] = "0123456789abcdef"[value % base];
}

void buffer_append_uint(struct buffer *buffer, uint64_t value)
{
    append_digits(buffer, value, 10);
}

void buffer_append_hex(struct buffer *buffer, uint64_t value)
{
    buffer_append_string(buffer, "0x");
    append_digits(buffer, value, 16);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    size_t room = buffer->capacity - buffer->length;
    va_list arguments;
    va_start(arguments, format);
    int length =
        vsnprintf(room > 0 ? buffer->data + buffer->length : NULL, room, format, arguments);
    va_end(arguments);
    if (length <= 0)
        return;

    if ((size_t)length >= room) {
        va_start(arguments, format);
        vsnprintf(buffer_reserve(buffer, length), (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    buffer->length += length;
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->length -= size;
    if (size > 0)
        memmove(buffer->data, buffer->data + size, buffer->length);
}

char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}
