/* Writes entries as lines for one reader. It remembers which definitions that reader has had, so
 * one who comes late or loses records still gets exactly those that it needs. */
#pragma once

#include "daemon/worker/name/entry.h"

struct encoder {
    bool resolved;
    struct dictionary *dictionary; /* the one that the sets below are about */
    struct buffer modules;         /* bit sets, by id */
    struct buffer frames;
    struct buffer stacks;
    struct buffer threads;
};

/* About how long ENTRY's own line would be; SIZE_MAX if a stack is too deep for the format. */
size_t encoder_measure(const struct encoder *encoder, const struct entry *entry);
/* Writes the definitions that ENTRY needs, and then ENTRY. Returns false, having written only some
 * of the definitions, if they take more than ROOM. An entry of another dictionary than the last
 * needs encoder_forget() first. */
bool encoder_put_entry(struct encoder *encoder, const struct entry *entry, size_t room,
                       struct buffer *out);
/* Has the reader forget all definitions, and lets go of their dictionary. */
void encoder_forget(struct encoder *encoder, struct buffer *out);
/* Whether the reader may have had FRAME of DICTIONARY. */
bool encoder_may_know(const struct encoder *encoder, const struct dictionary *dictionary,
                      uint32_t frame);
/* Tells such a reader the name that it has now. */
void encoder_put_rename(const struct encoder *encoder, uint32_t frame, struct buffer *out);
void encoder_done(struct encoder *encoder);

/* The ends of a line that has no holes. */
void encoder_open_line(struct buffer *out, enum record_type type);
void encoder_close_line(struct buffer *out);
