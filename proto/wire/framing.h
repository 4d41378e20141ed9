/* Cuts a byte stream into messages. The first byte picks the framing for both directions:
 * "Content-Length" headers, as editors send, or one message per line. */
#pragma once

#include "proto/base/error.h"
#include "proto/base/json/span.h"

#define FRAMING_HEADERS_MAX 1024

enum framing_style {
    FRAMING_UNKNOWN,
    FRAMING_LINES,
    FRAMING_HEADERS,
};

struct framing {
    enum framing_style style;
    size_t message_max;
    struct buffer input; /* the caller appends what it reads */
    size_t consumed;
    size_t searched; /* bytes after `consumed` that hold no newline */
};

/* Returns 1 and the next message, which lasts until the next call or append; 0 if more input is
 * needed; or an error, after which the stream has no usable boundary. */
int framing_next(struct framing *framing, struct span *message, struct error *error);
/* At the end of input: the bytes of a message that was never finished. */
struct span framing_rest(const struct framing *framing);
void framing_done(struct framing *framing);

/* What goes before a message of LENGTH bytes, and what goes after it. */
struct framing_wrapper {
    char before[48];
    const char *after;
};
struct framing_wrapper framing_wrap(enum framing_style style, size_t length);
