#include "proto/base/json/span.h"

#include <ctype.h>

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
        at++;
    return at;
}

static const char *skip_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at > start ? at : NULL;
}

static int hex_digit(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return isxdigit((unsigned char)digit) ? (digit | 0x20) - 'a' + 10 : -1;
}

/* The code unit of the \uXXXX at AT, or -1. */
static int32_t unicode_escape(const char *at, const char *end)
{
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t code = 0;
    for (int i = 2; i < 6; i++) {
        if (hex_digit(at[i]) < 0)
            return -1;
        code = code * 16 + hex_digit(at[i]);
    }
    return code;
}

/* Each skip_ function returns the end of the value at AT, or null if it is malformed. */
static const char *skip_string(const char *at, const char *end)
{
    for (at++; at < end && (unsigned char)*at >= 0x20; at++) {
        if (*at == '"')
            return at + 1;
        if (*at != '\\')
            continue;
        bool is_short = end - at >= 2 && at[1] != '\0' && strchr("\"\\/bfnrt", at[1]);
        if (!is_short && unicode_escape(at, end) < 0)
            return NULL;
        at++;
    }
    return NULL;
}

static const char *skip_number(const char *at, const char *end)
{
    at += *at == '-';
    at = at < end && *at == '0' ? at + 1 : skip_digits(at, end);
    if (at && at < end && *at == '.')
        at = skip_digits(at + 1, end);
    if (at && at + 1 < end && (*at | 0x20) == 'e')
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    return at;
}

static const char *skip_word(const char *at, const char *end, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(end - at) >= length && memcmp(at, word, length) == 0 ? at + length : NULL;
}

/* Skips `"key" :` and the space after it. */
static const char *skip_key(const char *at, const char *end, struct span *key)
{
    const char *key_end = at < end && *at == '"' ? skip_string(at, end) : NULL;
    if (!key_end)
        return NULL;
    *key = (struct span){at, key_end - at};
    at = skip_space(key_end, end);
    return at < end && *at == ':' ? skip_space(at + 1, end) : NULL;
}

static const char *skip_value(const char *at, const char *end, int depth);

static const char *skip_container(const char *at, const char *end, int depth)
{
    char closer = *at == '{' ? '}' : ']';
    at = skip_space(at + 1, end);
    if (at < end && *at == closer)
        return at + 1;
    for (;;) {
        struct span key;
        if (closer == '}')
            at = skip_key(at, end, &key);
        at = skip_value(at, end, depth + 1);
        if (!at)
            return NULL;
        at = skip_space(at, end);
        if (at == end || *at != ',')
            return at < end && *at == closer ? at + 1 : NULL;
        at = skip_space(at + 1, end);
    }
}

static const char *skip_value(const char *at, const char *end, int depth)
{
    if (!at || at >= end)
        return NULL;
    switch (*at) {
    case '"':
        return skip_string(at, end);
    case '{':
    case '[':
        return depth < JSON_DEPTH_MAX ? skip_container(at, end, depth) : NULL;
    case 't':
        return skip_word(at, end, "true");
    case 'f':
        return skip_word(at, end, "false");
    case 'n':
        return skip_word(at, end, "null");
    default:
        return skip_number(at, end);
    }
}

bool span_is_valid(struct span span)
{
    return span_is_valid_to_depth(span, JSON_DEPTH_MAX);
}

bool span_is_valid_to_depth(struct span span, int depth_max)
{
    if (span.length == 0)
        return false;
    const char *end = span.text + span.length;
    const char *at = skip_value(skip_space(span.text, end), end, JSON_DEPTH_MAX - depth_max);
    return at && skip_space(at, end) == end;
}

struct span_cursor span_enter(struct span container)
{
    if (!span_starts_with(container, '{') && !span_starts_with(container, '['))
        return (struct span_cursor){0};
    const char *end = container.text + container.length;
    return (struct span_cursor){skip_space(container.text + 1, end), end};
}

bool span_next_element(struct span_cursor *cursor, struct span *value)
{
    const char *value_end = skip_value(cursor->at, cursor->end, 1);
    if (!value_end)
        return false;
    *value = (struct span){cursor->at, value_end - cursor->at};
    cursor->at = skip_space(value_end, cursor->end);
    bool has_comma = cursor->at < cursor->end && *cursor->at == ',';
    if (has_comma)
        cursor->at = skip_space(cursor->at + 1, cursor->end);
    if (cursor->place == SPAN_AT_START || cursor->place == SPAN_AFTER_COMMA)
        cursor->place = has_comma ? SPAN_AFTER_COMMA : SPAN_AFTER_VALUE;
    else
        cursor->place = SPAN_MALFORMED;
    return true;
}

bool span_next_member(struct span_cursor *cursor, struct span *key, struct span *value)
{
    const char *after_key = cursor->at ? skip_key(cursor->at, cursor->end, key) : NULL;
    if (!after_key)
        return false;
    cursor->at = after_key;
    if (span_next_element(cursor, value))
        return true;
    cursor->place = SPAN_MALFORMED;
    return false;
}

bool span_object_was_valid(const struct span_cursor *cursor)
{
    return (cursor->place == SPAN_AT_START || cursor->place == SPAN_AFTER_VALUE) &&
           cursor->at != cursor->end && *cursor->at == '}' &&
           skip_space(cursor->at + 1, cursor->end) == cursor->end;
}

struct span span_member_to_end(struct span object, const char *key)
{
    struct span name;
    struct span skipped;
    struct span_cursor cursor = span_enter(object);
    while (cursor.at && (cursor.at = skip_key(cursor.at, cursor.end, &name))) {
        if (span_is(name, key))
            return (struct span){cursor.at, cursor.end - cursor.at};
        if (!span_next_element(&cursor, &skipped))
            break;
    }
    return (struct span){0};
}

struct span span_member(struct span object, const char *key)
{
    struct span rest = span_member_to_end(object, key);
    const char *end = rest.text ? skip_value(rest.text, rest.text + rest.length, 1) : NULL;
    return end ? (struct span){rest.text, end - rest.text} : (struct span){0};
}

uint64_t span_uint(struct span span)
{
    size_t at = span_starts_with(span, '"');
    int base = 10;
    if (span.length > at + 2 && span.text[at + 1] == 'x') {
        base = 16;
        at += 2;
    }
    uint64_t value = 0;
    for (; at < span.length; at++) {
        int digit = hex_digit(span.text[at]);
        if (digit < 0 || digit >= base)
            break;
        value = value * base + digit;
    }
    return value;
}

static void append_utf8(struct buffer *out, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int n_tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_append_char(out, (char)(leads[n_tail] | code >> (6 * n_tail)));
    while (n_tail-- > 0)
        buffer_append_char(out, (char)(0x80 | (code >> (6 * n_tail) & 0x3f)));
}

/* Decodes the escape at AT and returns its end. NUL and lone surrogates become U+FFFD. */
static const char *decode_escape(const char *at, const char *end, struct buffer *out)
{
    static const char letters[] = "bfnrt";
    int32_t code = unicode_escape(at, end);
    if (code < 0) {
        const char *letter = memchr(letters, at[1], sizeof(letters) - 1);
        buffer_append(out, letter ? &"\b\f\n\r\t"[letter - letters] : at + 1, 1);
        return at + 2;
    }
    int32_t low = unicode_escape(at + 6, end);
    if ((code & 0xfc00) == 0xd800 && low >= 0xdc00 && low <= 0xdfff) {
        append_utf8(out, 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)));
        return at + 12;
    }
    append_utf8(out, code == 0 || (code & 0xf800) == 0xd800 ? 0xfffd : code);
    return at + 6;
}

const char *span_string(struct span span, struct buffer *storage)
{
    if (span.length < 2 || span.text[0] != '"')
        return NULL;
    buffer_clear(storage);
    const char *end = span.text + span.length - 1;
    for (const char *at = span.text + 1; at < end;) {
        const char *escape = memchr(at, '\\', end - at) ?: end;
        buffer_append(storage, at, escape - at);
        at = escape < end ? decode_escape(escape, end, storage) : end;
    }
    return buffer_string(storage);
}
