/* A text as an editor counts it: lines from 0, and columns in UTF-16 code units. */
#pragma once

#include "proto/base/json/span.h"

struct position {
    uint32_t line;
    uint32_t character;
};

/* It starts zeroed, with no line at all. */
struct lines {
    struct buffer text;
    size_t *starts;
    size_t count, capacity;
};

/* Puts NEW in the place of the bytes from START to END. */
void lines_replace(struct lines *lines, size_t start, size_t end, struct span new);
/* A file that cannot be read is empty. */
void lines_read(struct lines *lines, const char *path);
void lines_done(struct lines *lines);
#define AUTO_LINES CLEANUP(lines_done)

/* Without its ending. A line past the last is empty. */
struct span lines_get(const struct lines *lines, size_t index);
/* A position past the end of its line, or of the text, is that end. */
size_t lines_offset(const struct lines *lines, struct position position);
/* The position of AT, which is in the line that has this INDEX. */
struct position lines_position(const struct lines *lines, uint32_t index, const char *at);
struct position lines_end_of(const struct lines *lines, uint32_t index);
