#include "proto/base/json/write.h"

#include "proto/base/text.h"

void json_put_int(struct buffer *out, const char *key, int64_t value)
{
    json_put_key(out, key);
    if (value < 0)
        buffer_append_char(out, '-');
    buffer_append_uint(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_put_bool(struct buffer *out, const char *key, bool value)
{
    json_put_key(out, key);
    buffer_append_string(out, value ? "true" : "false");
}

void json_put_hex(struct buffer *out, const char *key, uint64_t value)
{
    json_put_key(out, key);
    buffer_append_char(out, '"');
    buffer_append_hex(out, value);
    buffer_append_char(out, '"');
}

static bool is_plain(unsigned char byte)
{
    return byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Appends the character at TEXT, which is not plain, and returns how many bytes it took. The C1
 * controls are escaped too, because JSON is often printed to a terminal. */
static size_t append_special(struct buffer *out, const char *text, size_t available)
{
    unsigned char byte = text[0];
    size_t length = text_character_length(text, available);
    if (length == 0)
        buffer_append_string(out, "\xef\xbf\xbd");
    else if (byte == '"' || byte == '\\')
        buffer_printf(out, "\\%c", byte);
    else if (length == 1 || (byte == 0xc2 && (unsigned char)text[1] < 0xa0))
        buffer_printf(out, "\\u%04x", (unsigned char)text[length - 1]);
    else
        buffer_append(out, text, length);
    return length ?: 1;
}

void json_put_text(struct buffer *out, const char *key, const char *text, size_t length)
{
    json_put_key(out, key);
    buffer_append_char(out, '"');
    for (size_t at = 0; at < length;) {
        size_t start = at;
        while (at < length && is_plain(text[at]))
            at++;
        buffer_append(out, text + start, at - start);
        if (at < length)
            at += append_special(out, text + at, length - at);
    }
    buffer_append_char(out, '"');
}

void json_put_string(struct buffer *out, const char *key, const char *text)
{
    if (text)
        json_put_text(out, key, text, strlen(text));
}

void json_put_raw(struct buffer *out, const char *key, const char *json, size_t length)
{
    json_put_key(out, key);
    buffer_append(out, json, length);
}

void json_put_flags(struct buffer *out, const char *key, uint64_t bits, const char *const *names,
                    size_t n_names)
{
    json_open(out, key, '[');
    for (size_t bit = 0; bit < n_names; bit++)
        if (bits >> bit & 1)
            json_put_string(out, NULL, names[bit]);
    json_close(out, ']');
}
