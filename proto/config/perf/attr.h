/* Explains a perf_event_attr by name, in the notation of strace. It works on bytes, so it knows
 * fields that are newer than the headers it was built with. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/error.h"

/* The kernel takes no more than a page. */
#define ATTR_BYTES_MAX 4096

enum attr_form {
    ATTR_SHORT, /* "{type=..., size=..., config=..., ...}", with no newline */
    ATTR_FULL,  /* a "name=value" line for each field */
};

/* These two fail, and write nothing, if the LENGTH bytes are too few for the size that they state.
 * KEY is null inside an array or at the top. */
int attr_put_json(struct buffer *out, const char *key, const void *bytes, size_t length,
                  struct error *error);
int attr_format(struct buffer *out, enum attr_form form, const void *bytes, size_t length,
                struct error *error);

/* The short form of an attribute that the kernel refused. After E2BIG, WANTED_SIZE is the size
 * that the kernel wrote back; otherwise it is 0. */
int attr_format_refused(struct buffer *out, const void *bytes, size_t length, uint32_t wanted_size,
                        struct error *error);

/* Appends the bytes that TEXT spells in hex. White space and a leading 0x are skipped. */
int attr_parse_hex(const char *text, struct buffer *bytes, struct error *error);
