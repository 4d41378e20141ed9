/* Text that came from a user or a target: it may hold any bytes, and must stay text. */
#pragma once

#include "proto/base/buffer.h"

#include <stdbool.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool text_equal(const char *left, const char *right)
{
    return left && right && strcmp(left, right) == 0;
}

/* Returns what follows PREFIX in TEXT, or null if TEXT does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* The length of the valid UTF-8 character at TEXT, or 0 if there is none. */
size_t text_character_length(const char *text, size_t available);

/* How many bytes at the start of TEXT are printable ASCII, and so a column each. */
static inline size_t text_count_plain(const char *text)
{
    size_t count = 0;
    while (text[count] >= ' ' && text[count] <= '~')
        count++;
    return count;
}

/* Appends TEXT with control characters and invalid bytes as \xNN, so a terminal only prints it. */
void text_append_printable(struct buffer *buffer, const char *text);

/* Parses all of TEXT as a decimal or 0x number no greater than MAX. */
int text_parse_uint(const char *text, uint64_t max, uint64_t *value);

/* The index of NAME in NAMES, or -1. Null entries are skipped. */
int text_find(const char *name, const char *const *names, size_t n_names);
