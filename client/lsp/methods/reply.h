/* The parts that answers are made of. */
#pragma once

#include "client/lsp/profile/display.h"

/* With less of the recording than this, a line has no hint and a function no lens. */
#define WARM_SHARE 0.005

struct share_text {
    char text[8];
};

bool reply_is_warm(const struct digest *digest, uint64_t weight);
/* "52%" */
struct share_text reply_share(const struct digest *digest, uint64_t weight);
/* "52% total, 40% self" */
void reply_append_shares(struct buffer *out, const struct digest *digest, uint64_t total,
                         uint64_t self);
/* What the shares are of: "CPU time". */
const char *reply_measure(const struct digest *digest);
/* Its label, printable and of a bounded width. */
void reply_append_function(struct buffer *out, const struct stream_frame *frame);

/* Some text on one line of a document. */
struct stretch {
    const struct document *document; /* null if there is no such text */
    uint32_t index;
    struct span text;
    bool is_name;
};

/* The line at INDEX without its indentation; or NAME, where that is on it. */
struct stretch reply_stretch(const struct document *document, uint32_t index, struct span name);
/* Its name where it is defined. */
struct stretch reply_heading(struct display *display, const struct hot_function *function);

void reply_put_position(struct buffer *out, const char *key, struct position position);
void reply_put_range(struct buffer *out, const char *key, struct stretch stretch);
void reply_put_uri(struct buffer *out, const struct display *display,
                   const struct document *document);
void reply_put_location(struct buffer *out, const char *key, const struct display *display,
                        struct stretch stretch);
