/* Cuts the names of functions and files that are too long to repeat in every record. A cut name
 * ends in "...#" and a hash of the whole, so that different names stay different. */
#pragma once

#include "proto/base/buffer.h"

#include <stdbool.h>

/* In the stream, where a byte that is not UTF-8 takes three. */
#define NAME_BYTES_MAX (16 * KIB)

/* Cuts the name that OUT has from START on, if it is over MAX. The hash is of the LENGTH bytes of
 * WHOLE, which must tell this name from others, and may lie in OUT. */
void shorten(struct buffer *out, size_t start, size_t max, const char *whole, size_t length);
/* The same, where the name itself is the whole. */
void shorten_in_place(struct buffer *out, size_t start, size_t max);
/* Appends the LENGTH bytes of NAME, cut to MAX. */
void shorten_append(struct buffer *out, const char *name, size_t length, size_t max);
bool shorten_has_cut(const char *name);
