/* The record stream's JSON reader. It points into the text and allocates nothing, because building
 * a tree for each of a million records would cost more than recording them.
 *
 * Every function is safe on any bytes; only those with "valid" say whether they are JSON. */
#pragma once

#include "proto/base/buffer.h"

#include <stdbool.h>

#define JSON_DEPTH_MAX 32

/* The text of one JSON value. An absent value has a null text. */
struct span {
    const char *text;
    size_t length;
};

struct span_cursor {
    const char *at;
    const char *end;
    enum {
        SPAN_AT_START,
        SPAN_AFTER_KEY,
        SPAN_AFTER_VALUE,
        SPAN_AFTER_COMMA,
        SPAN_MALFORMED
    } place;
};

static inline bool span_starts_with(struct span span, char first)
{
    return span.length > 0 && span.text[0] == first;
}

/* Whether SPAN is the JSON string, or the key, "WORD". */
static inline bool span_is(struct span span, const char *word)
{
    size_t length = strlen(word);
    return span.length == length + 2 && span.text[0] == '"' &&
           memcmp(span.text + 1, word, length) == 0;
}

bool span_is_valid(struct span span);
bool span_is_valid_to_depth(struct span span, int depth_max);

/* Starts on the members of an object or the elements of an array; any other value has none. */
struct span_cursor span_enter(struct span container);
bool span_next_member(struct span_cursor *cursor, struct span *key, struct span *value);
bool span_next_element(struct span_cursor *cursor, struct span *value);
/* A member in two steps: this, and then span_next_element() or one of the two below. */
bool span_next_key(struct span_cursor *cursor, struct span *key);

/* An array's elements. Those past the capacity are only counted. */
struct span_numbers {
    uint32_t *items;
    size_t count, capacity;
};

/* These two read a value as they pass it: a whole number up to MAX, or an array of those up to
 * UINT32_MAX. At any other they return false, and the cursor stays. */
bool span_next_uint(struct span_cursor *cursor, uint64_t max, struct span *value, uint64_t *number);
bool span_next_numbers(struct span_cursor *cursor, struct span *value,
                       struct span_numbers *numbers);

/* After span_next_member() has returned false: whether it went through a valid object. This saves
 * the pass of span_is_valid(). */
bool span_object_was_valid(const struct span_cursor *cursor);
struct span span_member(struct span object, const char *key);
/* The same without looking for the value's end, for entering a large container in one pass. */
struct span span_member_to_end(struct span object, const char *key);

/* A number's integer part, or the value of a decimal or hex string; 0 for anything else. */
uint64_t span_uint(struct span span);
/* Replaces STORAGE with the decoded string and returns it, or null if SPAN is no string. */
const char *span_string(struct span span, struct buffer *storage);
