/* A growable run of bytes. A zeroed buffer is empty and ready for use. */
#pragma once

#include "proto/base/memory.h"

#include <stdint.h>
#include <string.h>

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_done(struct buffer *buffer);
#define AUTO_BUFFER CLEANUP(buffer_done)

/* Returns room for SIZE more bytes and a terminator; the caller advances the length. */
static inline char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (!buffer->data || buffer->length + size >= buffer->capacity)
        ARRAY_RESERVE(buffer->data, buffer->capacity, buffer->length + size + 1);
    return buffer->data + buffer->length;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size > 0)
        memcpy(buffer_reserve(buffer, size), data, size);
    buffer->length += size;
}

static inline void buffer_append_string(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_char(struct buffer *buffer, char character)
{
    buffer_append(buffer, &character, 1);
}

static inline void buffer_clear(struct buffer *buffer)
{
    buffer->length = 0;
}

void buffer_append_uint(struct buffer *buffer, uint64_t value);
/* Appends "0x" and the digits. */
void buffer_append_hex(struct buffer *buffer, uint64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Removes the first SIZE bytes. */
void buffer_consume(struct buffer *buffer, size_t size);
/* Terminates the contents and returns them. The pointer lasts until the next change. */
char *buffer_string(struct buffer *buffer);

/* For a buffer of texts that each have their terminator. */
#define FOREACH_MESSAGE(message, buffer)       \
    for (const char *message = (buffer)->data; \
         message && message < (buffer)->data + (buffer)->length; message += strlen(message) + 1)
