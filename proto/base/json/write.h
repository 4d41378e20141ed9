/* The record stream's JSON writer. It appends to a buffer and places the commas itself.
 * KEY is a literal that needs no escaping, or null for an element of an array. */
#pragma once

#include "proto/base/buffer.h"

#include <stdbool.h>

static inline void json_put_key(struct buffer *out, const char *key)
{
    char last = out->length > 0 ? out->data[out->length - 1] : '\n';
    if (last != '{' && last != '[' && last != '\n' && last != ':' && last != ',')
        buffer_append_char(out, ',');
    if (key) {
        buffer_append_char(out, '"');
        buffer_append_string(out, key);
        buffer_append_string(out, "\":");
    }
}

static inline void json_put_uint(struct buffer *out, const char *key, uint64_t value)
{
    json_put_key(out, key);
    buffer_append_uint(out, value);
}

/* BRACKET is '{' or '['. */
static inline void json_open(struct buffer *out, const char *key, char bracket)
{
    json_put_key(out, key);
    buffer_append_char(out, bracket);
}

static inline void json_close(struct buffer *out, char bracket)
{
    buffer_append_char(out, bracket);
}

void json_put_int(struct buffer *out, const char *key, int64_t value);
void json_put_bool(struct buffer *out, const char *key, bool value);
/* A string such as "0x1f", for values that a JavaScript number cannot hold. */
void json_put_hex(struct buffer *out, const char *key, uint64_t value);
/* Bytes that are not UTF-8 become U+FFFD. */
void json_put_text(struct buffer *out, const char *key, const char *text, size_t length);
/* Writes nothing for a null TEXT: what is absent is left out. */
void json_put_string(struct buffer *out, const char *key, const char *text);
/* JSON is already a JSON value. */
void json_put_raw(struct buffer *out, const char *key, const char *json, size_t length);
/* An array of NAMES[bit] for each bit of BITS that has a name. */
void json_put_flags(struct buffer *out, const char *key, uint64_t bits, const char *const *names,
                    size_t n_names);
