#include "proto/base/json/span.h"

#include "proto/base/json/word.h"

#include <ctype.h>

static inline const char *skip_space(const char *at, const char *end)
{
    while (at < end && (unsigned char)*at <= ' ' &&
           (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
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

static inline const char *skip_plain(const char *at, const char *end)
{
    size_t count = 0;
    do {
        count = word_count_plain(word_at(at, end));
        at += count;
    } while (count == WORD_BYTES);
    return at;
}

/* Each skip_ function from here on returns the end of what is at AT, or null if it is malformed. */
static const char *skip_escaped_string(const char *at, const char *end)
{
    for (; at < end && *at == '\\'; at = skip_plain(at + 2, end)) {
        bool is_short = end - at >= 2 && at[1] != '\0' && strchr("\"\\/bfnrt", at[1]);
        if (!is_short && unicode_escape(at, end) < 0)
            return NULL;
    }
    return at < end && *at == '"' ? at + 1 : NULL;
}

static inline const char *skip_string(const char *at, const char *end)
{
    at = skip_plain(at + 1, end);
    return at < end && *at == '"' ? at + 1 : skip_escaped_string(at, end);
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
static inline const char *skip_key(const char *at, const char *end, struct span *key)
{
    const char *key_end = at < end && *at == '"' ? skip_string(at, end) : NULL;
    if (!key_end)
        return NULL;
    *key = (struct span){at, key_end - at};
    at = skip_space(key_end, end);
    return at < end && *at == ':' ? skip_space(at + 1, end) : NULL;
}

static const char *skip_value(const char *at, const char *end, int depth);

/* AT is at an element. Passes over those that are plain whole numbers with a bare comma after them,
 * as a stack's frames are, and returns where a later element must begin. */
static const char *skip_short_numbers(const char *at, const char *end)
{
    const char *element = at;
    for (uint64_t begins = 0x80; end - at >= WORD_BYTES; at += WORD_BYTES) {
        uint64_t word = word_at(at, end);
        uint64_t commas = word_mark_equal(word, ',');
        begins |= commas << 8;
        if (word_mark_nondigits(word) != commas || (begins & (commas | word_mark_equal(word, '0'))))
            break;
        element = commas != 0 ? at + WORD_BYTES - __builtin_clzll(commas) / 8 : element;
        begins = commas >> 8 * (WORD_BYTES - 1);
    }
    return skip_space(element, end);
}

static const char *skip_container(const char *at, const char *end, int depth)
{
    char closer = *at == '{' ? '}' : ']';
    at = skip_space(at + 1, end);
    if (at < end && *at == closer)
        return at + 1;
    if (closer == ']')
        at = skip_short_numbers(at, end);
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

/* Takes the value that ends at VALUE_END, and the comma after it. */
static inline void pass_value(struct span_cursor *cursor, const char *value_end, struct span *value)
{
    *value = (struct span){cursor->at, value_end - cursor->at};
    const char *at = skip_space(value_end, cursor->end);
    bool has_comma = at < cursor->end && *at == ',';
    cursor->at = has_comma ? skip_space(at + 1, cursor->end) : at;
    if (cursor->place == SPAN_AFTER_VALUE || cursor->place == SPAN_MALFORMED)
        cursor->place = SPAN_MALFORMED;
    else
        cursor->place = has_comma ? SPAN_AFTER_COMMA : SPAN_AFTER_VALUE;
}

bool span_next_element(struct span_cursor *cursor, struct span *value)
{
    const char *value_end = skip_value(cursor->at, cursor->end, 1);
    if (value_end)
        pass_value(cursor, value_end, value);
    return value_end != NULL;
}

bool span_next_key(struct span_cursor *cursor, struct span *key)
{
    const char *after_key = cursor->at ? skip_key(cursor->at, cursor->end, key) : NULL;
    if (!after_key)
        return false;
    cursor->at = after_key;
    bool is_in_place = cursor->place == SPAN_AT_START || cursor->place == SPAN_AFTER_COMMA;
    cursor->place = is_in_place ? SPAN_AFTER_KEY : SPAN_MALFORMED;
    return true;
}

bool span_next_member(struct span_cursor *cursor, struct span *key, struct span *value)
{
    return span_next_key(cursor, key) && span_next_element(cursor, value);
}

static const char *read_more_digits(const char *at, const char *end, uint64_t *number)
{
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *at - '0', number))
            return NULL;
    return at;
}

/* Returns the end of the digits at AT, or null unless they are a number of 64 bits. */
static inline const char *read_digits(const char *at, const char *end, uint64_t *number)
{
    uint64_t word = word_at(at, end);
    size_t count = word_count_digits(word);
    if (count == 0)
        return NULL;
    if (*at == '0') {
        *number = 0;
        return at + 1;
    }
    *number = word_value(word, count);
    return count < WORD_BYTES ? at + count : read_more_digits(at + count, end, number);
}

bool span_next_uint(struct span_cursor *cursor, uint64_t max, struct span *value, uint64_t *number)
{
    const char *at = cursor->at ? read_digits(cursor->at, cursor->end, number) : NULL;
    if (!at || *number > max || (at < cursor->end && (*at == '.' || (*at | 0x20) == 'e')))
        return false;
    pass_value(cursor, at, value);
    return true;
}

/* Most of a recording's text is elements of a few digits, with a bare comma after each. This takes
 * those, and returns where another kind begins. It finds a block's commas first, so that no element
 * waits for the one before it. */
static const char *read_short_numbers(const char *at, const char *end, struct span_numbers *numbers)
{
    const char *block = NULL;
    while (block != at && numbers->capacity - numbers->count >= BLOCK_BYTES) {
        block = at;
        for (uint64_t stops = block_find_nondigits(block, end); stops != 0; stops &= stops - 1) {
            const char *stop = block + __builtin_ctzll(stops);
            size_t n_digits = stop - at;
            if (stop == end || *stop != ',' || n_digits == 0 || n_digits > WORD_BYTES || *at == '0')
                return at;
            numbers->items[numbers->count++] = word_value(word_at(at, end), n_digits);
            at = stop + 1;
        }
    }
    return at;
}

/* AT is at the first element. */
static const char *read_numbers(const char *at, const char *end, struct span_numbers *result)
{
    struct span_numbers numbers = *result;
    for (at = read_short_numbers(at, end, &numbers);; at++) {
        uint64_t number = 0;
        at = read_digits(skip_space(at, end), end, &number);
        if (!at || number > UINT32_MAX)
            return NULL;
        if (numbers.count < numbers.capacity)
            numbers.items[numbers.count] = (uint32_t)number;
        result->count = ++numbers.count;
        at = skip_space(at, end);
        if (at == end || *at != ',')
            return at;
    }
}

bool span_next_numbers(struct span_cursor *cursor, struct span *value, struct span_numbers *numbers)
{
    const char *end = cursor->end;
    if (cursor->at == end || *cursor->at != '[')
        return false;
    const char *at = skip_space(cursor->at + 1, end);
    numbers->count = 0;
    if (at < end && *at != ']')
        at = read_numbers(at, end, numbers);
    if (!at || at == end || *at != ']')
        return false;
    pass_value(cursor, at + 1, value);
    return true;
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
    while (span_next_key(&cursor, &name)) {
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
